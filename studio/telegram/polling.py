"""Long polling. An update is confirmed to Telegram only after its effects are committed."""

import logging
import time
from contextlib import suppress

from django.db import DatabaseError, connection

from evidence import leases, locks
from studio.deliveries.errors import Undelivered
from studio.telegram import api, commands
from studio.telegram.models import Bot

POLL_SECONDS = 50
PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 60
logger = logging.getLogger(__name__)


def run_for_ever() -> None:
    while True:
        try:
            bot, _ = Bot.objects.get_or_create(pk=api.bot_id())
            leases.abandoned(Bot.objects.all())
            if lease := leases.claim(Bot.objects.all(), bot.pk, error=""):
                with suppress(leases.LeaseLost), leases.renewing(lease, ends=False):
                    _poll(lease)
        except Exception:
            logger.exception("Telegram could not be polled")
        connection.close()
        time.sleep(PAUSE_SECONDS)


def _poll(lease: leases.Lease) -> None:
    confirming: dict[str, int] = {}
    failures = 0
    while not lease.lost.is_set():
        locks.rest()
        began = time.monotonic()
        try:
            updates = api.call(
                "getUpdates", timeout=POLL_SECONDS, allowed_updates=["message"], **confirming
            )
            if not isinstance(updates, list):
                raise Undelivered("Telegram gave no list of updates. Check TELEGRAM_BASE_URL.")
        except Undelivered as failure:
            if not failures:
                logger.warning("%s", failure)
            lease.write(error=str(failure))
            time.sleep(failure.wait or min(2**failures, LONGEST_PAUSE_SECONDS))
            failures += 1
            continue
        if failures:
            lease.write(error="")
        for update in updates:
            try:
                commands.handle(update)
            except DatabaseError:
                raise  # Unconfirmed, so it comes again.
            except Exception:
                logger.exception("Telegram's update %s was skipped", update["update_id"])
        # An old offset is not kept: it could hide the lower ids that follow a quiet week.
        confirming = {"offset": updates[-1]["update_id"] + 1} if updates else {}
        failures = 0
        if not updates:  # A proxy may end long polls at once.
            time.sleep(max(0, began + 0.5 - time.monotonic()))

"""Sends what the outbox holds: in order for each chat, part by part, again after a fault."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.signals import post_save
from django.utils import timezone

from evidence import leases, locks
from evidence.models import DeadLetter, Event
from missions.models import SETTLED
from studio.deliveries import outbox, webhooks
from studio.deliveries.errors import Undelivered
from studio.deliveries.models import Delivery
from studio.models import UNFINISHED, Run
from studio.telegram import announcements, api, messages

IDLE_SECONDS = 2  # how soon the work of another process is noticed
LONGEST_WAIT_SECONDS = 600
MAX_FAILURES = 150  # about a day
SENDERS_A_CHANNEL = 4
logger = logging.getLogger(__name__)


def pending() -> QuerySet[Delivery]:
    """Not those that still wait for their run."""
    unsent = Delivery.objects.filter(status=Delivery.Status.PENDING)
    waiting = Run.objects.filter(pk=OuterRef("run_id"), status__in=UNFINISHED)
    return unsent.filter(~Exists(waiting))


def run_for_ever() -> None:
    post_save.connect(_wake_on_an_outcome, Event)
    # Pools of their own, so that dead webhooks hold up no chat.
    pools = {name: ThreadPoolExecutor(SENDERS_A_CHANNEL, name) for name in Delivery.Channel.values}
    announcer = announcements.Announcer()
    sending: dict[int, Future[None]] = {}
    while True:
        outbox.bell.clear()
        seconds: float = IDLE_SECONDS
        try:
            announcer.catch_up()
            sending = {pk: job for pk, job in sending.items() if not job.done()}
            for delivery in next_in_line():
                if (wait := (delivery.due_at - timezone.now()).total_seconds()) > 0:
                    seconds = min(seconds, wait)
                elif delivery.pk not in sending and not leases.draining.is_set():
                    job = sending[delivery.pk] = pools[delivery.channel].submit(_try, delivery.pk)
                    job.add_done_callback(lambda _: outbox.bell.set())
        except Exception:
            logger.exception("The outbox could not be read")
            connection.close()
        locks.rest()
        outbox.bell.wait(seconds)


def _wake_on_an_outcome(instance: Event, **_: Any) -> None:
    settled = instance.kind == "mission.status" and instance.data["status"] in SETTLED
    if instance.kind == "run.finished" or (settled and api.served_chats()):
        transaction.on_commit(outbox.bell.set)


def next_in_line() -> list[Delivery]:
    """Each webhook, and each chat's oldest message, unless somebody is sending to it."""
    channels = Delivery.Channel.values if api.switched_on() else [Delivery.Channel.WEBHOOK]
    rows = list(pending().filter(channel__in=channels).defer("parts").order_by("pk"))
    if any(row.lease_expires_at for row in rows):
        leases.abandoned(pending())
    now = timezone.now()
    chats = [row for row in rows if row.channel == Delivery.Channel.TELEGRAM]
    # Telegram's `retry_after` may be about the whole bot.
    quiet_until = max((row.due_at for row in chats if row.throttled), default=now)
    for row in chats:
        row.due_at = max(row.due_at, quiet_until)
    lines: dict[str, list[Delivery]] = {}
    for row in rows:
        line = row.key if row.channel == Delivery.Channel.WEBHOOK else row.address
        lines.setdefault(line, []).append(row)
    return [
        # A message that is half sent goes on before an answer that has only now become ready.
        max(line, key=lambda row: row.parts_sent > 0)
        for line in lines.values()
        if not any(row.lease_expires_at and row.lease_expires_at > now for row in line)
    ]


def _try(pk: int) -> None:
    try:
        deliver(pk)
    except Exception:
        logger.exception("Delivery %s could not be recorded", pk)
        time.sleep(IDLE_SECONDS)
    finally:
        connection.close()


def deliver(pk: int) -> None:
    lease = leases.claim(pending().filter(due_at__lte=timezone.now()), pk)
    if lease is None:
        return
    delivery = Delivery.objects.get(pk=pk)
    with suppress(leases.LeaseLost), leases.renewing(lease):
        try:
            _send_the_rest(delivery, lease)
        except Undelivered as failure:
            _postpone(delivery, lease, failure)
        except leases.LeaseLost:
            raise
        except Exception as error:
            logger.exception("Delivery %s failed", delivery.key)
            fault = Undelivered(f"A fault in Research Forge ({type(error).__name__}).")
            _postpone(delivery, lease, fault)
        else:
            lease.release(status=Delivery.Status.DONE, finished_at=timezone.now(), secret="")


def _send_the_rest(delivery: Delivery, lease: leases.Lease) -> None:
    webhook = delivery.channel == Delivery.Channel.WEBHOOK
    write, send = (webhooks.body, webhooks.send) if webhook else (messages.of_run, api.send)
    if delivery.run and not delivery.parts:
        delivery.parts = write(delivery.run)
        lease.write(parts=delivery.parts)
    for number in range(delivery.parts_sent, len(delivery.parts)):
        send(delivery, delivery.parts[number])
        lease.write(parts_sent=number + 1, throttled=False, error="")


def _postpone(delivery: Delivery, lease: leases.Lease, failure: Undelivered) -> None:
    now, failures = timezone.now(), delivery.failures + 1
    if failure.final or failures >= MAX_FAILURES:
        logger.warning("Delivery %s was given up: %s", delivery.key, failure)
        changes: dict[str, Any] = {"status": Delivery.Status.FAILED, "finished_at": now}
        if not failure.final:
            DeadLetter.post(DeadLetter.Kind.DELIVERY, delivery.pk, delivery.key, str(failure))
    else:
        seconds = min(failure.wait or min(2 ** (failures - 1), LONGEST_WAIT_SECONDS), 24 * 3600)
        changes = {"due_at": now + timedelta(seconds=seconds), "throttled": bool(failure.wait)}
    lease.release(failures=failures, error=str(failure), **changes)

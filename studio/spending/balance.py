"""How much money is left: OpenRouter's account, else its key's limit, else what was entered."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from evidence.errors import Unavailable
from studio.deliveries import outbox
from studio.llm.accounts import Refused, look_up
from studio.services import service
from studio.spending.ledger import spend
from studio.spending.models import Balance, Charge

READ_EVERY = timedelta(minutes=5)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Standing:
    source: str  # "account", "key", "entered", or "none" when nothing is watched
    usd: float | None
    as_of: datetime | None
    error: str  # why OpenRouter could not be read last time

    @property
    def low(self) -> bool:
        return self.usd is not None and self.usd < settings.FORGE_LOW_BALANCE_USD


def standing() -> Standing:
    row = Balance.objects.first() or Balance()
    if row.source:
        return Standing(row.source, row.read_usd, row.read_at, row.error)
    if row.entered_usd is None:
        return Standing("none", None, None, row.error)
    since = spend(Charge.objects.filter(at__gte=row.entered_at, open_until=None))
    return Standing("entered", row.entered_usd - since.at_most_usd, row.entered_at, row.error)


def enter(usd: float | None) -> None:
    _write(entered_usd=usd, entered_at=timezone.now())
    _warn_if_low()


def watch(*, afresh: bool = False) -> None:
    if afresh or not Balance.objects.filter(read_at__gt=timezone.now() - READ_EVERY).exists():
        try:
            source, usd = _read_openrouter()
        except Unavailable as problem:
            # The last figure stays: an outage must not look like a top-up.
            _write(error=str(problem))
        else:
            _write(source=source, read_usd=usd, read_at=timezone.now(), error="")
    _warn_if_low()


def _write(**changes: object) -> None:
    Balance.objects.update_or_create(pk=1, defaults=changes)


def _read_openrouter() -> tuple[str, float | None]:
    router = service("openrouter")
    if not (router.key and router.reachable):
        return "", None
    try:
        try:
            data = look_up(router, "/credits", settings.OPENROUTER_MANAGEMENT_KEY)["data"]
            return "account", float(data["total_credits"]) - float(data["total_usage"])
        except Refused:
            left = look_up(router, "/key")["data"].get("limit_remaining")
            return ("", None) if left is None else ("key", float(left))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Unavailable("openrouter gave an answer without a balance.") from None


def _warn_if_low() -> None:
    """One notification, until the balance has recovered."""
    now = standing()
    if not now.low:
        Balance.objects.exclude(low_since=None).update(low_since=None)
        return
    text = f"The balance for model calls is low: ${now.usd:.2f} left. Runs fail once it is spent."
    if Balance.objects.filter(low_since=None).update(low_since=timezone.now()):
        logger.warning(text)
    outbox.tell_all(f"balance:{Balance.objects.get().low_since}", f"⚠️ {text}", "/status/")

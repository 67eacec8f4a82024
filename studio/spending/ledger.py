"""Every model call's cost, and the daily cap on their sum, for all processes together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, NamedTuple, TypeVar

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from evidence.errors import Unavailable
from studio.spending.models import Charge, SpendingDay
from studio.threads import in_thread

T = TypeVar("T")
# The calls in the way may belong to another process, which cannot wake this one.
LOOK_AGAIN_SECONDS = 0.1


class Spend(NamedTuple):
    known_usd: float
    at_most_usd: float  # with each call of unknown cost at its reservation
    unknown_calls: int


def spend(charges: QuerySet[Charge]) -> Spend:
    totals = charges.aggregate(
        known_usd=Sum("cost_usd", default=0.0),
        at_most_usd=Sum(Coalesce("cost_usd", "reserved_usd"), default=0.0),
        unknown_calls=Count("pk", filter=Q(cost_usd=None)),
    )
    return Spend(**totals)


@asynccontextmanager
async def charging(model: str, most_usd: float) -> AsyncIterator[Charge]:
    """Reserve `most_usd`. Afterwards `cost_usd` counts: nothing, or if None, the reservation."""
    while not (charge := await _apart(_reserve, model, most_usd)):
        await asyncio.sleep(LOOK_AGAIN_SECONDS)
    charge.cost_usd = 0
    try:
        yield charge
    finally:
        charge.open_until = None
        await _apart(charge.save)


def _reserve(model: str, most_usd: float) -> Charge | None:
    """None if there may be room once the calls in flight have ended."""
    now, cap = timezone.now(), settings.FORGE_DAILY_COST_USD
    with transaction.atomic():
        day, _ = SpendingDay.objects.select_for_update().get_or_create(date=now.date())
        if not most_usd:  # A gateway looks like a free local server until it reports a cost.
            paid = day.charges.filter(model=model).aggregate(most=Max("cost_usd", default=0.0))
            most_usd = paid["most"]

        def fits_beside(charges: QuerySet[Charge]) -> bool:
            return not most_usd or spend(charges).at_most_usd + most_usd <= cap

        if fits_beside(day.charges.all()):
            until = now + timedelta(seconds=settings.FORGE_CALL_SECONDS)
            return day.charges.create(model=model, reserved_usd=most_usd, open_until=until)
        if fits_beside(day.charges.exclude(open_until__gt=now)):
            return None
        day.cap_reached = True
        day.save()
    raise Unavailable(
        f"Another call to {model} could pass the daily cap of ${cap:g}. "
        "Raise FORGE_DAILY_COST_USD, or wait until 00:00 UTC."
    )


async def _apart(function: Callable[..., T], *args: Any) -> T:
    def call() -> T:
        try:
            return function(*args)
        finally:
            connection.close()

    return await in_thread(call)

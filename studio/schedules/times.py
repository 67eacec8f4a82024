"""Cron times in a time zone. Clock changes are treated as Debian's cron treats them."""

from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.utils.translation import gettext as _

from evidence.errors import BadInput

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@cache
def zones() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


def zone_named(name: str) -> str:
    if zone := zones().get("_".join(name.lower().split())):
        return zone
    raise BadInput(_("There is no such time zone. Write a name such as Europe/Paris or UTC."))


def checked_cron(text: str) -> str:
    cron = " ".join(_NAMED.get(text.strip().lower(), text).split())
    if cron.count(" ") != 4:
        raise BadInput(_("Write five fields: minute, hour, day, month and weekday."))
    try:
        next_after(datetime.now(UTC), cron, "UTC")
    except (CronSimError, ValueError) as error:
        raise BadInput(_("These are not cron times: %s.") % error) from None
    except StopIteration:
        raise BadInput(_("These times never come.")) from None
    return cron


def next_after(moment: datetime, cron: str, zone: str) -> datetime:
    times = (each.astimezone(UTC) for each in CronSim(cron, moment.astimezone(ZoneInfo(zone))))
    # During an hour that the clocks repeat, the next time on the wall may lie in the past.
    return next(each for each in times if each > moment)

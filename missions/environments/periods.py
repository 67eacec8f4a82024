"""Which Pythons to try for a request that names none."""

import re
import sys
from datetime import UTC, date, datetime, timedelta

from packaging.specifiers import SpecifierSet

from missions.environments.pythons import installed_minors, numbers

_EARLY = {
    "2.7": date(2010, 7, 3),
    "3.5": date(2015, 9, 13),
    "3.6": date(2016, 12, 23),
    "3.7": date(2018, 6, 27),
}
# Few people move to a new Python, and few packages have wheels for it, any sooner than this.
_UPTAKE = timedelta(days=183)
RUNNING = f"{sys.version_info.major}.{sys.version_info.minor}"


def released(minor: str) -> date:
    """From 3.8 in 2019, there is a release each October."""
    return _EARLY.get(minor) or date(2011 + numbers(minor)[1], 10, 15)


def published(today: date) -> list[str]:
    return [
        minor for minor in ["2.7", *(f"3.{n}" for n in range(5, 99))] if released(minor) < today
    ]


def in_order(available: list[str], as_of: date | None) -> list[str]:
    """The newest Python in wide use on that day, then older ones, then later ones."""
    usable = sorted(
        {minor for minor in available if minor == "2.7" or numbers(minor) >= (3, 5)}, key=numbers
    )
    last = as_of - _UPTAKE if as_of else released(RUNNING)
    ordered = [minor for minor in reversed(usable) if released(minor) <= last]
    ordered += [minor for minor in usable if minor not in ordered]
    # Later code that needs Python 2 says so. Run on it by accident, 1/2 would quietly be 0.
    if as_of is None or as_of >= released("3.6"):
        return [minor for minor in ordered if minor != "2.7"]
    return ordered


def within(wish: str, must: bool = False) -> str | None:
    """One Python for a version or a range. None where the choice is better left to the date."""
    if exact := re.fullmatch(r"(?:==)?(\d\.\d+)(\.[\d*]+)?", wish):
        return exact[1] if exact[1] in published(date.max) else None
    bounds = SpecifierSet(wish)
    every = published(datetime.now(UTC).date())
    fitting = [minor for minor in every if f"{minor}.99" in bounds or f"{minor}.0" in bounds]
    at_hand = [minor for minor in fitting if minor in installed_minors()] or fitting
    if not fitting:
        return None
    if "3.8" in fitting or numbers(fitting[-1]) < (3, 8):
        if fitting[-1] != every[-1]:
            return at_hand[-1]
        return next((m for m in at_hand if numbers(m) >= (3, 8)), at_hand[-1]) if must else None
    # The oldest that the authors support is the one sure to have had wheels in their time.
    return at_hand[0]

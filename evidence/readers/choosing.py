"""Which of several matching lines or rows a claim means."""

from collections import deque
from collections.abc import Callable, Iterator
from decimal import Decimal
from itertools import islice
from typing import TypeVar

from evidence import numbers
from evidence.numbers import Unreadable

Found = TypeVar("Found")


def pick(found: Iterator[Found], occurrence: str | int) -> Found | None:
    if occurrence == "last":
        return next(iter(deque(found, maxlen=1)), None)
    skipped = 0 if occurrence == "first" else min(int(occurrence), 2**62) - 1
    return next(islice(found, skipped, None), None)


def choose(
    found: Iterator[Found],
    occurrence: str | int | None,
    value: Callable[[Found], Decimal],
    what: str,
) -> Decimal:
    if occurrence is not None:
        if (chosen := pick(found, occurrence)) is not None:
            return value(chosen)
        if occurrence not in ("first", "last", 1):
            raise Unreadable(f"{what} has fewer than {occurrence} matches")
        raise Unreadable(f"nothing matches {what}")
    distinct: dict[Decimal, None] = {}
    for item in found:
        distinct[value(item)] = None
        if len(distinct) > 8:
            break
    if not distinct:
        raise Unreadable(f"nothing matches {what}")
    if len(distinct) > 1:
        listed = ", ".join(map(numbers.show, list(distinct)[:8])) + ", …" * (len(distinct) > 8)
        raise Unreadable(
            f"the matches of {what} disagree ({listed}). Narrow it, or set `occurrence`"
        )
    return next(iter(distinct))

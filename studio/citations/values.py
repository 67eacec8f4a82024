"""Whether a source's figures bear out a claim's figure, by value."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from studio.citations.dates import Date
from studio.citations.figures import Figure

# How far rounding may move a value, and how far beyond "over 100" the truth may lie.
_ROUNDING = Decimal("0.1")
_BOUND = Decimal("0.5")
_SHARE_POINTS = 3
_CEILINGS = {"under", "peak"}


def borne_out(claimed: Figure, stated: Sequence[Figure]) -> bool:
    if any(agree(claimed, figure) for figure in stated):
        return True
    # A news page gives the day in its story and the year in its dateline.
    return any(
        any(
            _date_agrees(date._replace(year=0), other) and not other.year
            for other in _dates(stated)
        )
        and any(date.year in _years(figure) for figure in stated)
        for date in _dates([claimed])
    )


def agree(claimed: Figure, stated: Figure) -> bool:
    if claimed.kind == "date":
        return any(_date_agrees(a, b) for a in _dates([claimed]) for b in _dates([stated]))
    if claimed.kind == "year":
        return not _years(claimed).isdisjoint(_years(stated))
    if claimed.kind == "decade":
        return any(0 <= year - start < 10 for start in _years(claimed) for year in _years(stated))
    hedges = {claimed.hedge, stated.hedge}
    if "over" in hedges and hedges & _CEILINGS:
        return False
    if hedges <= _CEILINGS:
        # A claim that repeats a source's ceiling may round it, but not raise it.
        claimed = replace(claimed, hedge="peak")
    if stated.kind in ("date", "year", "decade") and claimed.hedge == "exactly":
        return not _years(claimed).isdisjoint(_years(stated))
    if claimed.kind == "share":
        return stated.kind in ("percent", "share") and _share_agrees(claimed, stated)
    values = _numbers(stated)
    if claimed.kind == "percent" and stated.kind == "number":
        # A table has its % sign in the heading, or gives 0.81 for 81%. A count is not rounded.
        exact = set(values) & set(_numbers(claimed))
        fractions = [value.scaleb(2) for value in values if value < 1]
        values = [*exact, *fractions, *(value for value in values if value % 1)]
    elif claimed.kind == "number" and stated.kind == "percent":
        values = [v.scaleb(-2) for v in values] + [v for v in values if v in claimed.readings]
    return any(_rounds_to(value, own, claimed) for own in _numbers(claimed) for value in values)


def _rounds_to(value: Decimal, claimed: Decimal, figure: Figure) -> bool:
    if value == claimed:
        return True
    gap = value - claimed
    if figure.hedge in ("over", "under"):
        return 0 < (gap if figure.hedge == "over" else -gap) <= claimed * _BOUND
    if figure.hedge == "peak":
        return 0 < -gap <= claimed * _ROUNDING
    last_written = int(claimed.as_tuple().exponent)
    last_nonzero = int(claimed.normalize().as_tuple().exponent)
    if figure.hedge == "about":
        return abs(gap) <= min(Decimal(1).scaleb(last_nonzero) / 2, claimed * 2 * _ROUNDING)
    # Closing zeros may be rounding, but two digits count: 12,000 may be 12,034; 40 is not 42.
    place = last_written
    if last_written >= 0:
        place = max(last_written, min(last_nonzero, claimed.adjusted() - 1))
    return abs(gap) <= min(Decimal(1).scaleb(place) / 2, claimed * _ROUNDING)


def _share_agrees(claimed: Figure, stated: Figure) -> bool:
    gap = _numbers(stated)[0] - _numbers(claimed)[0]
    if claimed.hedge in ("over", "under"):
        return 0 <= (gap if claimed.hedge == "over" else -gap) <= 5 * _SHARE_POINTS
    return abs(gap) <= _SHARE_POINTS * (2 if claimed.hedge == "about" else 1)


def _date_agrees(claimed: Date, stated: Date) -> bool:
    return all(part in (0, other) for part, other in zip(claimed, stated, strict=True))


def _dates(figures: Sequence[Figure]) -> list[Date]:
    return [date for figure in figures for date in figure.readings if isinstance(date, Date)]


def _numbers(figure: Figure) -> list[Decimal]:
    return [value for value in figure.readings if isinstance(value, Decimal)]


def _years(figure: Figure) -> set[Decimal]:
    return {Decimal(date.year) for date in _dates([figure]) if date.year} | set(_numbers(figure))

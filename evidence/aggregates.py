"""One number from several repeats, and how much they scatter."""

import statistics
from collections.abc import Sequence
from decimal import Context, Decimal, localcontext

from evidence.numbers import EXACT
from evidence.record import Recorded

# Student's t at 97.5%, by degrees of freedom. Beyond the table, a series is good to 3 digits.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)


class Spread(Recorded):
    minimum: str
    maximum: str
    standard_deviation: str
    mean_interval: tuple[str, str]  # 95%, by Student's t


def aggregate(values: Sequence[Decimal], how: str) -> Decimal:
    if len(values) == 1:
        return values[0]
    with localcontext(EXACT):
        if how == "mean":
            total = sum(values, Decimal(0))
            # Enough digits that a mean which ends at all is exact.
            return Context(prec=len(total.as_tuple().digits) + 12).divide(total, len(values))
        if how == "median":
            return statistics.median(values)
        return min(values) if how == "min" else max(values)


def spread(values: Sequence[Decimal]) -> Spread | None:
    if len(values) < 2:
        return None
    freedom = len(values) - 1
    t = _T[freedom - 1] if freedom <= len(_T) else 1.96 + 2.372 / freedom + 3.05 / freedom**2
    mean = aggregate(values, "mean")
    with localcontext(Context(prec=4)):
        deviation = statistics.stdev(values)
        reach = deviation * Decimal(str(t)) / Decimal(len(values)).sqrt()
    with localcontext(EXACT):
        low, high = ((mean + way * reach).quantize(reach) if reach else mean for way in (-1, 1))
    return Spread(
        minimum=str(min(values)),
        maximum=str(max(values)),
        standard_deviation=str(deviation),
        mean_interval=(str(low), str(high)),
    )

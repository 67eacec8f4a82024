"""Where to draw each claim's published value, accepted range and observed values."""

from dataclasses import dataclass
from decimal import Decimal

from evidence.claims import Claim
from evidence.gate import ClaimResult

ROW_HEIGHT = 44
LEFT, RIGHT = 230, 690
MIDDLE = (LEFT + RIGHT) // 2


@dataclass(frozen=True)
class Row:
    result: ClaimResult
    top: int
    band_x: int
    band_width: int
    observed_x: int | None
    repeats_x: list[str]  # a template is slow to print a number, since it localises it
    interval_x: list[int]


def _row(claim: Claim, result: ClaimResult, top: int) -> Row:
    """Each claim has its own scale, with the published value in the middle."""
    expected = claim.expected
    repeats = [Decimal(value) for value in result.values if value and len(result.values) > 1]
    interval = [Decimal(end) for end in result.spread.mean_interval] if result.spread else []
    observed = [Decimal(result.value)] if result.value else []
    distances = [abs(value - expected) for value in (*repeats, *interval, *observed)]
    reach = max([claim.margin * 2, *distances]) * Decimal("1.15") or Decimal(1)

    def x(value: Decimal) -> int:
        share = max(Decimal(-1), min(Decimal(1), (value - expected) / reach))
        return MIDDLE + round(share * (RIGHT - MIDDLE))

    low, high = map(x, claim.accepted_range)
    return Row(
        result=result,
        top=top,
        band_x=low,
        band_width=max(high - low, 1),
        observed_x=x(observed[0]) if observed else None,
        repeats_x=list(map(str, sorted(set(map(x, set(repeats)))))),
        interval_x=list(map(x, interval)),
    )


def rows(claims: list[Claim], results: list[ClaimResult]) -> list[Row]:
    pairs = enumerate(zip(claims, results, strict=True))
    return [_row(claim, result, 30 + index * ROW_HEIGHT) for index, (claim, result) in pairs]


def claims_plot(claims: list[Claim], results: list[ClaimResult]) -> dict[str, object]:
    drawn, height = rows(claims, results), 34 + len(claims) * ROW_HEIGHT
    return {"rows": drawn, "height": height, "left": LEFT, "right": RIGHT, "middle": MIDDLE}

"""The tables of claims and checks, for a mission or a bundle."""

from collections.abc import Mapping
from typing import Any

from evidence.claims import Claim
from evidence.gate import ClaimResult
from missions import plots


def table(
    claims: list[Claim], results: list[ClaimResult] | None, quotes: Mapping[str, Any]
) -> dict[str, object]:
    """`results` is None until there is a verdict."""
    rows = plots.rows(claims, results or [ClaimResult.unread(claim) for claim in claims])
    return {
        "rows": [
            (row, quotes.get(claim.name), claim.read)
            for row, claim in zip(rows, claims, strict=True)
        ],
        "judged": results is not None,
        "held": sum(row.result.passed for row in rows),
        "left": plots.LEFT,
        "middle": plots.MIDDLE,
        "right": plots.RIGHT,
    }


def checks(results: list[dict[str, Any]]) -> dict[str, object]:
    return {
        "failed": [check for check in results if not check["passed"]],
        "passed": [check for check in results if check["passed"]],
        "total": len(results),
    }

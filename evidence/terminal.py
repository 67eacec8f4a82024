"""Plain text for a terminal. Logs and bundles are a stranger's: their control codes stay inert."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evidence.gate import ClaimResult

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    return _CONTROL.sub("�", text)


def table(rows: Sequence[Sequence[str]]) -> str:
    cells = [[" ".join(inert(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


CLAIM_COLUMNS = ("claim", "published", "observed", "difference", "result")


def claim_cells(claim: "ClaimResult") -> list[str]:
    published = claim.condition.removeprefix("rounds to ").removeprefix("= ")
    return [claim.name, published, claim.value or "—", claim.short_difference, claim.outcome]


def claim_notes(claims: Sequence["ClaimResult"], cautions: Sequence[str]) -> list[str]:
    notes = [f"{c.name}, {c.repeats_summary}" for c in claims if len(c.values) > 1]
    notes += [f"Caution: {caution}" for caution in cautions]
    return [" ".join(inert(note).split()) for note in notes]

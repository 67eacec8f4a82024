"""A trial's outcome as plain JSON, for the page on which a person picks the claims."""

from typing import Any

from evidence import numbers
from missions.drafting.draft import draft
from missions.drafting.request import Request
from missions.reach import Progress, Reach


def trial(request: dict[str, Any], progress: Progress) -> dict[str, Any]:
    drafted = draft(Request(**request), Reach.server(), progress)
    return {
        "document": drafted.document,
        "text": drafted.text,
        "notes": drafted.notes,
        "warnings": drafted.warnings,
        "failure": drafted.failure,
        "suggested": [
            {
                "claim": each.claim.model_dump(exclude_defaults=True),
                "observed": numbers.show(each.observed),
                "agrees": each.agrees,
                "quote": each.quote,
            }
            for each in drafted.claims
        ],
        "unmatched": [
            {
                "claim": {"name": each.name, "read": each.read.model_dump(exclude_none=True)},
                "observed": numbers.show(each.observed),
            }
            for each in drafted.unmatched
        ],
    }

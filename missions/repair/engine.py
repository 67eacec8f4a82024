"""What a patch-writing engine is given, and gives back.

An engine is a function from a Case to a Suggestion, named by settings.FORGE_PATCH_ENGINE. A Case is
plain text and numbers: no claim, and no handle on Git, the sandbox, the database or the store.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    command: str
    crashed: bool  # otherwise the run ended cleanly, and did not reproduce
    logs: dict[str, str]  # the end of each log of the run that failed last
    files: dict[str, str]  # the allowed files, as in the pinned commit
    allowed_paths: list[str]
    max_files: int
    max_changed_lines: int
    max_cost_usd: float  # what is left of the budget
    earlier_diff: str = ""  # applied in the run that failed last; a new diff replaces it
    refused_diff: str = ""
    refusal: str = ""


@dataclass(frozen=True)
class Suggestion:
    diff: str  # empty when the engine has none; `reason` then says why
    reason: str
    author: str
    cost_usd: float
    cost_is_bound: bool = False  # the price is unknown, and `cost_usd` is the most it can be

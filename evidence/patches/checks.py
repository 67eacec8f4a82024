"""What the gate asks of a patch before its candidate's numbers count."""

from collections.abc import Callable, Iterator
from typing import IO

from evidence.errors import BadInput
from evidence.patches.diffs import MAX_BYTES, check_budget, parse
from evidence.record import Patch, Record
from evidence.run_checks import Check, check
from evidence.spec import Spec


def check_repair(
    spec: Spec,
    record: Record,
    patch: Patch,
    baseline_failure: str | None,
    open_blob: Callable[[str], IO[bytes]],
) -> Iterator[Check]:
    yield check(
        "baseline_failed",
        baseline_failure is not None,
        f"Without the patch, the commit fails: {baseline_failure}.",
        "The commit needed no patch.",
        "PATCH_INVALID",
    )
    yield check(
        "patch_approved",
        bool(patch.approver and patch.decided_at),
        f"{patch.approver} approved the patch {patch.action_hash}.",
        "Nobody approved the patch.",
        "PATCH_INVALID",
    )
    problem = ""
    if (
        sum(repair.patch.status == "APPROVED" for repair in record.repairs)
        > spec.change_budget.rounds
    ):
        problem = "More candidates ran than the spec allows."
    try:
        with open_blob(patch.sha256) as blob:
            check_budget(parse(blob.read(MAX_BYTES + 1)), spec)
    except BadInput as error:
        problem = str(error)
    yield check(
        "patch_within_budget",
        not problem,
        "The patch keeps to the allowed paths, files and lines.",
        problem,
        "PATCH_INVALID",
    )

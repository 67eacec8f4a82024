"""What a reader should weigh beside a verdict. No caution changes one."""

from evidence.claims import Quote
from evidence.git_objects import Snapshot
from evidence.record import Caution, Original, Patch
from evidence.spec import Spec


def of_spec(spec: Spec, quotes: dict[str, Quote | None]) -> list[Caution]:
    unfound = [
        Caution(
            claim=claim.name,
            kind="not_in_paper",
            message=f"{claim.name}: the value {claim.expected_value} was not found in the paper.",
        )
        for claim in spec.claims
        if quotes.get(claim.name) is None
    ]
    if not spec.removed_claims:
        return unfound
    listed = ", ".join(f"{claim.name} ({claim.expected_value})" for claim in spec.removed_claims)
    message = f"Drafted claims were removed before freezing: {listed}."
    return [*unfound, Caution(claim=None, kind="claims_removed", message=message)]


def of_replay(original: Original | None) -> list[Caution]:
    if not (original and original.quotes_unchecked):
        return []
    message = (
        "The paper was not at hand, so the quotes from it are the first signer's word. "
        "To check them, register it with `forge paper add` and replay again."
    )
    return [Caution(claim=None, kind="quotes_unchecked", message=message)]


def of_patch(patch: Patch) -> list[Caution]:
    message = f"The patch is HIGH risk. {' '.join(patch.risks)}"
    return [Caution(claim=None, kind="risky_patch", message=message)] if patch.risks else []


def of_inputs(spec: Spec, snapshot: Snapshot) -> list[Caution]:
    lfs_files = snapshot.lfs_files if spec.inputs else {}
    covered = [
        item.path
        for item in spec.inputs
        if item.path in snapshot.files and lfs_files.get(item.path) != item.sha256
    ]
    message = f"Inputs took the place of files in the commit: {', '.join(covered)}."
    return [Caution(claim=None, kind="input_covers_source", message=message)] if covered else []

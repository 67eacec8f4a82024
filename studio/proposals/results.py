"""The way back: what Forge found, read from its records. No model sees or words any of it."""

import hashlib
from typing import Any
from uuid import UUID

from evidence import documents
from evidence.bundle.contents import Contents, read_contents
from evidence.errors import Conflict
from missions import bundles, presentation
from missions.models import Mission, Status
from studio.proposals.contracts import Metric, VerifiedResult
from studio.proposals.models import Confirmation

_FACTS = ("mission_id", "title", "status", "verdict", "failure_code", "message", "claims")
_HASHES = ("spec_sha256", "bundle_sha256")


def missions_of(run_id: UUID) -> list[dict[str, Any]]:
    """Every mission that came from the run, oldest first, whatever its verdict."""
    confirmations = Confirmation.objects.filter(run_id=run_id).order_by("confirmed_at")
    found = []
    for each in confirmations.select_related("confirmed_by").defer("proposal"):
        mission = presentation.as_json(presentation.with_details().get(pk=each.mission_id))
        found.append(
            {name: mission[name] for name in (*_FACTS, "cautions", *_HASHES)}
            | {
                "patch_sha256": _patch(mission),
                "confirmed_by": each.confirmed_by.get_username(),
                "confirmed_at": each.confirmed_at.isoformat(),
            }
        )
    return found


def _patch(mission: dict[str, Any]) -> str | None:
    """No round follows the one that verified, so its diff is the last that was approved."""
    if mission["verdict"] != "VERIFIED_WITH_PATCH":
        return None
    approved = (each for each in mission["approvals"] if each["status"] == "APPROVED")
    return str(max(approved, key=lambda each: each["requested_at"])["action_hash"])


def verified_result(mission: Mission) -> VerifiedResult:
    if not Confirmation.objects.filter(mission=mission).exists():
        raise Conflict("This mission did not come from a handoff, so it has no verified result.")
    if mission.status != Status.COMPLETED:
        standing = mission.verdict or mission.status
        raise Conflict(f"The mission is {standing}, so it has no verified result.")
    with bundles.opened(mission) as sealed:
        contents = read_contents(sealed)
    return VerifiedResult(
        schema_version=1,
        proposal_id=mission.proposal_id,
        mission_id=contents.record.mission_id,
        spec_sha256=contents.record.spec_sha256,
        metric=_metric(contents),
        bundle_sha256=mission.bundle_sha256,
        completed_at=contents.record.finished_at,
        status="VERIFIED",
    )


def _metric(contents: Contents) -> Metric:
    record, first = contents.record, contents.spec.claims[0]
    claims = [
        claim.model_dump(include={"name", "expected_value", "passed"})
        | {"value": claim.value and float(claim.value)}
        for claim in contents.result.claims
    ]
    read_from = f"{first.read.stream}.log" if first.read.stream else f"outputs/{first.read.file}"
    repair = record.deciding_repair
    return Metric.model_validate(
        {
            "value": claims[0]["value"],
            "expected_value": float(first.expected),
            "comparator": first.comparator,
            "tolerance": float(first.margin),
            "unit": first.unit,
            "json_pointer": first.read.json_pointer,
            "artifact_sha256": record.deciding_runs[0].files[read_from],
            "commit_sha": record.source.commit_sha,
            "environment_digest": record.image.digest,
            "dataset_sha256": _dataset({item.path: item.sha256 for item in contents.spec.inputs}),
            "claims": claims,
            "verdict": contents.result.verdict,
            "patch_sha256": repair and repair.patch.sha256,
        }
    )


def _dataset(inputs: dict[str, str]) -> str | None:
    if len(inputs) < 2:
        return next(iter(inputs.values()), None)
    return hashlib.sha256(documents.dump_json(inputs).encode()).hexdigest()

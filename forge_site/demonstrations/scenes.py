"""Three demonstrations, each a report of what the API answered and whether that was right."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evidence import documents
from evidence.fields import validate
from forge_site.demonstrations.server import Api, serving
from missions import examples
from studio.proposals.contracts import VerifiedResult

Report = dict[str, Any]
_PREPARED = (
    "The {0} is a prepared example that ships with Research Forge: no model wrote it in this run, "
    "and the demonstration {1} it in the owner's name. The API, queues and sandbox are real."
)


def reports() -> Iterator[Report]:
    # Outside FORGE_HOME, which the API may not name.
    with (
        tempfile.TemporaryDirectory() as root,
        examples.unpacked("longley", Path(root)) as longley,
        examples.unpacked("anscombe", Path(root)) as anscombe,
        serving(Path(root)) as api,
    ):
        yield (handoff := _handoff(api, longley))
        yield _verified_result(api, handoff["mission"])
        yield _repair_approval(api, anscombe)


def _report(name: str, label: str, checks: dict[str, bool], **facts: Any) -> Report:
    head = {"demonstration": name, "prepared_example": True, "label": label}
    return head | {"passed": all(checks.values()), "checks": checks} | facts


def _frozen(api: Api, folder: Path) -> dict[str, Any]:
    draft = documents.load((folder / "draft.yaml").read_text())
    draft["paper"]["path"] = f"{folder.name}/{draft['paper']['path']}"
    draft["repository"]["url_or_path"] = f"{folder.name}/{draft['repository']['url_or_path']}"
    return api.call("/v1/specs/freeze", {"spec": draft})


def _handoff(api: Api, folder: Path) -> Report:
    proposal, spec = json.loads((folder / "proposal.json").read_text()), _frozen(api, folder)
    lacking = spec | {"execution": {k: v for k, v in spec["execution"].items() if k != "run_argv"}}
    status, refusal = api.send(
        "/v1/proposals/handoff", {"proposal": proposal, "completion": lacking}
    )
    answer = api.call("/v1/proposals/handoff", {"proposal": proposal, "completion": spec})
    mission = api.settled(answer["mission"]["mission_id"])
    checks = {
        "a_suggestion_fills_no_field": status == 422 and b"run_argv" in refusal,
        "the_mission_names_the_proposal": mission["proposal_id"] == proposal["proposal_id"],
        "the_mission_is_verified": mission["verdict"] == "VERIFIED",
    }
    label = _PREPARED.format("proposal", "confirmed")
    facts = {"proposal": proposal, "completion": spec, "answer": answer, "mission": mission}
    return _report("handoff", label, checks, **facts)


def _verified_result(api: Api, mission: dict[str, Any]) -> Report:
    address = f"/v1/missions/{mission['mission_id']}"
    result = validate(VerifiedResult, api.call(f"{address}/verified-result"))
    _, bundle = api.send(f"{address}/bundle")
    checks = {
        "it_names_the_proposal": result.proposal_id == mission["proposal_id"],
        "it_names_the_spec": result.spec_sha256 == mission["spec_sha256"],
        "the_bundle_has_its_hash": hashlib.sha256(bundle).hexdigest() == result.bundle_sha256,
    }
    label = _PREPARED.format("proposal", "confirmed")
    facts = {"verified_result": result.model_dump(), "mission": mission}
    return _report("verified-result", label, checks, **facts)


def _repair_approval(api: Api, folder: Path) -> Report:
    mission_id = api.call("/v1/missions", {"spec": _frozen(api, folder)})["mission_id"]
    baseline, diff = api.settled(mission_id), (folder / "repair.diff").read_text()
    offer = {"diff": diff, "reason": "Prepared example: Python 3.8 removed time.clock."}
    approval = api.call(f"/v1/missions/{mission_id}/patch", offer)
    decide = f"/v1/approvals/{approval['approval_id']}/decide"
    decision = {"approved": True, "decided_by": "forge demo"}
    other_hash, _ = api.send(decide, decision | {"action_hash": "0" * 64})
    sha256 = hashlib.sha256(diff.encode()).hexdigest()
    decided = api.call(decide, decision | {"action_hash": sha256})
    mission = api.settled(mission_id)
    checks = {
        "the_baseline_fails_and_waits": baseline["status"] == "WAITING_APPROVAL",
        "the_approval_binds_the_diff": approval["action_hash"] == sha256,
        "another_hash_is_refused": other_hash == 409,
        "the_mission_is_verified_with_the_patch": mission["verdict"] == "VERIFIED_WITH_PATCH",
    }
    facts = {
        "baseline": baseline["message"],
        "patch": diff,
        "decision": decided,
        "mission": mission,
    }
    return _report("repair-approval", _PREPARED.format("patch", "approved"), checks, **facts)

import hashlib
import json
from pathlib import Path

import jsonschema
import pytest

from evidence import documents
from evidence.errors import BadInput
from evidence.owner import owner
from missions import drafts, examples
from missions.cli.driving import drive
from missions.models import Mission
from missions.reach import Reach, quiet
from studio.proposals import form, handoff
from studio.proposals.contracts import ResearchProposal
from studio.proposals.models import Confirmation
from tests.missions.lab import IN_JSON, commit
from tests.studio.proposals.running import carry_on, propose
from tests.studio.proposals.stage import CODE, QUESTION

HANDOFF = "/v1/proposals/handoff"
RESULT = '{"accuracy": 0.8}'
MAIN = f"open('result.json', 'w').write('{RESULT}')\n"
ELSEWHERE = json.loads(
    Path(examples.__file__).with_name("longley").joinpath("proposal.json").read_text()
)


@pytest.fixture
def spec(lab, settings):
    settings.FORGE_REPO_ROOTS = [lab.folder]
    return lab.frozen(MAIN, read=IN_JSON)


def as_v1(spec):
    execution = {k: v for k, v in spec["execution"].items() if k not in ("env", "resources")}
    metric = {"artifact_path": "result.json", "format": "json", "json_pointer": "/accuracy"}
    metric |= {"comparator": "equals", "expected_value": 0.8, "tolerance": 0.01, "unit": "ratio"}
    return {name: spec[name] for name in ("mode", "paper", "repository", "change_budget")} | {
        "execution": execution,
        "metric": metric,
        "budget": spec["budget"] | {"max_wall_time_seconds": 3600},
    }


def hand_off(api, proposal, completion):
    answer = api.post(HANDOFF, {"proposal": proposal, "completion": completion})
    assert answer.status_code == 200, answer.content
    assert answer.json()["proposal_id"] == proposal["proposal_id"]
    return answer.json()["mission"]["mission_id"]


def conforming(api, address, schema):
    document = api.get(address).json()
    jsonschema.validate(document, api.get(f"/v1/schemas/{schema}.json").json())
    return document


def test_from_a_question_to_a_verified_result(world, catalogues, api, spec):
    run_id = api.post("/api/research", {"question": QUESTION, "level": "proposal"}).json()["run_id"]
    address = f"/api/research/{run_id}"
    assert carry_on(run_id)["waiting"]["questions"] == ["Which networks?", "Which data?"]
    api.post(f"{address}/clarification", {"answers": ["Small ones"], "direction": 1})
    assert [r["title"] for r in carry_on(run_id)["waiting"]["routes"]] == [
        "safest",
        "limit",
        "boldest",
    ]
    assert api.get(f"{address}/proposal").status_code == 409
    api.post(f"{address}/route", {"route": 2})
    assert "**Accept.**" in carry_on(run_id)["answer"]

    proposal = conforming(api, f"{address}/proposal", "research-proposal-v1")
    assert proposal["hypothesis"] == "Dropout helps in the limit case."
    assert proposal["repository_candidate"] == {"url": CODE, "commit_sha": ""}
    assert proposal["paper_refs"][0]["paper_id"] == "arXiv:2401.00001"
    assert proposal["evidence_refs"]
    calls = len(world.model.calls)
    mission_id = hand_off(api, proposal, as_v1(spec))
    assert api.get(f"/v1/missions/{mission_id}/verified-result").status_code == 409
    drive(mission_id)

    result = conforming(api, f"/v1/missions/{mission_id}/verified-result", "verified-result-v1")
    mission = Mission.objects.get()
    assert (result["proposal_id"], result["status"]) == (proposal["proposal_id"], "VERIFIED")
    assert (result["spec_sha256"], result["bundle_sha256"]) == (
        mission.spec_sha256,
        mission.bundle_sha256,
    )
    assert result["metric"] == {
        "value": 0.8,
        "expected_value": 0.8,
        "comparator": "equals",
        "tolerance": 0.01,
        "unit": "ratio",
        "json_pointer": "/accuracy",
        "artifact_sha256": hashlib.sha256(RESULT.encode()).hexdigest(),
        "commit_sha": spec["repository"]["commit_sha"],
        "environment_digest": spec["execution"]["image_digest"],
        "dataset_sha256": None,
        "claims": [{"name": "accuracy", "expected_value": "0.8", "value": 0.8, "passed": True}],
        "verdict": "VERIFIED",
        "patch_sha256": None,
    }
    run = api.get(address).json()
    assert [(m["verdict"], m["confirmed_by"]) for m in run["missions"]] == [("VERIFIED", "owner")]
    assert (run["proposal"]["status"], len(world.model.calls)) == ("UNVERIFIED", calls)


def test_a_miss_is_shown_on_the_run_and_another_hypothesis_is_not(world, catalogues, api, spec):
    proposal = propose(world)["proposal"]
    hand_off(api, proposal | {"hypothesis": "Something else."}, spec)
    spec["claims"][0]["expected_value"] = "0.920"
    drive(mission_id := hand_off(api, proposal, spec))
    refusal = api.get(f"/v1/missions/{mission_id}/verified-result")
    assert (refusal.status_code, "NOT_REPRODUCED" in refusal.json()["detail"]) == (409, True)
    run = api.get(f"/api/research/{world.run.id}").json()
    assert [mission["mission_id"] for mission in run["missions"]] == [mission_id]
    assert "**NOT_REPRODUCED**" in run["answer"]
    assert "accuracy: 0.8; needed: rounds to 0.920" in run["answer"]


def test_a_patched_result_says_so_and_a_direct_mission_has_none(world, catalogues, api, lab, spec):
    direct = api.post("/v1/missions", {"spec": spec}).json()["mission_id"]
    drive(direct)
    assert Mission.objects.get().verdict == "VERIFIED"
    assert api.get(f"/v1/missions/{direct}/verified-result").status_code == 409

    repair = {"mode": "repair", "change_budget": {"allowed_paths": ["main.py"]}}
    broken = lab.frozen("import gone\nprint('accuracy:', 4 / 5)\n", **repair)
    drive(mission_id := hand_off(api, propose(world)["proposal"], broken))
    diff = "--- a/main.py\n+++ b/main.py\n@@ -1,2 +1 @@\n-import gone\n print('accuracy:', 4 / 5)\n"
    approval = api.post(f"/v1/missions/{mission_id}/patch", {"diff": diff}).json()
    api.post(
        f"/v1/approvals/{approval['approval_id']}/decide", {"approved": True, "decided_by": "A"}
    )
    drive(mission_id)
    address = f"/v1/missions/{mission_id}/verified-result"
    metric = conforming(api, address, "verified-result-v1")["metric"]
    assert (metric["verdict"], metric["patch_sha256"]) == (
        "VERIFIED_WITH_PATCH",
        approval["action_hash"],
    )
    assert metric["artifact_sha256"] == hashlib.sha256(b"accuracy: 0.8\n").hexdigest()
    [shown] = api.get(f"/api/research/{world.run.id}").json()["missions"]
    assert shown["patch_sha256"] == approval["action_hash"]


def test_nothing_fills_a_gap_in_a_completion(api, spec):
    shared = ["paper.sha256", "repository.commit_sha", "execution.image_digest"]
    shared += ["execution.run_argv", "execution.timeout_seconds", "budget"]
    shared += [f"budget.{name}" for name in spec["budget"]]
    budget = dict.fromkeys(spec["change_budget"], 1) | {"allowed_paths": ["main.py"]}
    cases = [
        (as_v1(spec), [*shared, "metric.json_pointer", "metric.artifact_path"]),
        (spec, [*shared, "claims"]),
        (spec | {"mode": "repair", "change_budget": budget}, ["change_budget.max_files"]),
    ]
    for whole, paths in cases:
        for path in paths:
            completion, (group, _, name) = json.loads(json.dumps(whole)), path.rpartition(".")
            holder = completion[group] if group else completion
            holder[name] = None
            body = {"proposal": ELSEWHERE, "completion": completion}
            with_null = api.post(HANDOFF, body)
            del holder[name]
            for answer in (with_null, api.post(HANDOFF, body)):
                assert (answer.status_code, path in answer.text) == (422, True), path
    assert not Mission.objects.exists()


def test_only_an_unverified_proposal_that_fits_the_contract_is_taken(api, spec):
    for change in ({"status": "VERIFIED"}, {"verdict": 1}, {"hypothesis": " "}, {"paper_refs": 3}):
        answer = api.post(HANDOFF, {"proposal": ELSEWHERE | change, "completion": spec})
        assert answer.status_code == 422
        assert f"proposal.{next(iter(change))}" in answer.json()["detail"]
    for body in ([], {"proposal": ELSEWHERE}, {"proposal": ELSEWHERE, "completion": "text"}):
        assert api.post(HANDOFF, body).status_code == 422
    body, key = {"proposal": ELSEWHERE, "completion": spec}, {"Idempotency-Key": "once"}
    assert (
        api.post(HANDOFF, body, headers=key).json() == api.post(HANDOFF, body, headers=key).json()
    )
    [confirmation] = Confirmation.objects.all()
    assert (confirmation.run, confirmation.confirmed_by) == (None, owner())


def test_the_form_takes_only_what_was_typed_or_adopted(lab, settings):
    settings.FORGE_REPO_ROOTS = [lab.folder]
    sha = commit(lab.repository, {"main.py": MAIN})
    suggested = {f.name: f.suggestion for f in form.fields(ResearchProposal(**ELSEWHERE), {})}
    assert suggested["command"] == "python regress.py"
    typed = {"paper": "paper.txt", "repository": "repo", "environment": lab.image.digest}
    typed["expected_value"] = "0.920"
    with pytest.raises(BadInput, match="command: this field is required"):
        form.draft_from(typed)
    assert form.missing(suggested | typed | {"comparator": "equals"}) == ["tolerance"]
    pinned = drafts.freeze(form.draft_from(suggested | typed), Reach.server(), quiet)
    frozen = documents.load_json(pinned.frozen_spec)
    made = handoff.hand_off(ELSEWHERE, frozen, owner(), ring=False).task.mission.spec
    assert (made.repository.commit_sha, made.claims[0].expected_value) == (sha, "0.920")

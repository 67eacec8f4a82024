import hashlib
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from django.db import connection
from django.utils import timezone

from evidence import store
from evidence.errors import Conflict
from evidence.owner import owner
from evidence.patches.applying import unified
from missions import bundles, ledger, lifecycle, sweep, worker
from missions.cli.driving import drive
from missions.models import Approval, Mission, Operation
from missions.repair import approvals, candidates
from missions.repair.engine import Suggestion
from tests.evidence.test_store_and_log import path_of
from tests.missions.lab import commit, forge, git
from tests.missions.test_bundles import members_of

MAIN = "import lib\nprint('accuracy:', lib.share())\n"
LIB = "def share():\n    return len(xrange(4)) / long(5)\n"
HALF = unified("lib.py", "lib.py", LIB, LIB.replace("xrange", "range"))
WHOLE = unified("lib.py", "lib.py", LIB, LIB.replace("xrange", "range").replace("long", "int"))
CHEAT = unified("lib.py", "lib.py", LIB, "def share():\n    return 0.8\n")
cases, replies = [], []


def scripted_engine(case):
    cases.append(case)
    return Suggestion(replies.pop(0), "Python 3 has no xrange.", "test:engine", 0.25)


@pytest.fixture(autouse=True)
def rung(monkeypatch):
    queues = []
    monkeypatch.setattr(lifecycle, "ring_queue", lambda _, queue: queues.append(queue))
    return queues


@pytest.fixture
def engine(settings):
    settings.FORGE_PATCH_ENGINE = f"{__name__}.scripted_engine"
    cases.clear()
    replies.clear()


def broken(lab, rounds=1, **options):
    budget = {"allowed_paths": ["lib.py"], "max_candidate_runs": rounds}
    return lab.draft(MAIN, files={"lib.py": LIB}, mode="repair", change_budget=budget, **options)


def waiting(lab, **options):
    return lab.finish(lab.submit(broken(lab, **options)))


def offer(mission, diff):
    return approvals.offer(mission, diff.encode(), "", owner(), ring=False)


def decide(approval, approved=True):
    return approvals.decide(approval, owner(), approved=approved, decided_by="Desk", ring=False)


def finished(mission):
    drive(mission.pk)
    return Mission.objects.get(pk=mission.pk)


def test_a_persons_diff_goes_through_the_api_to_verified_with_patch(lab, api, rung):
    mission = waiting(lab)
    assert (mission.status, mission.verdict) == ("WAITING_APPROVAL", "")
    assert "No patch engine is configured" in mission.message

    address = f"/v1/missions/{mission.pk}"
    assert api.post(f"{address}/patch", {"diff": CHEAT}).status_code == 422
    approval = api.post(f"{address}/patch", {"diff": WHOLE}).json()
    assert approval["action_hash"] == hashlib.sha256(WHOLE.encode()).hexdigest()
    assert (approval["status"], approval["risk_level"]) == ("PENDING", "LOW")
    desk, decision = (
        f"/v1/approvals/{approval['approval_id']}",
        {"approved": True, "decided_by": "Chair"},
    )
    assert api.post(f"{desk}/decide", decision | {"action_hash": "0" * 64}).status_code == 409
    decided = api.post(f"{desk}/decide", decision | {"action_hash": approval["action_hash"]}).json()
    assert api.post(f"{desk}/decide", decision).status_code == 409
    assert rung == ["repair"]
    worker.run_attempt(decided["resumed_attempt_id"])

    shown = api.get(address).json()
    assert (shown["status"], shown["verdict"]) == ("COMPLETED", "VERIFIED_WITH_PATCH")
    assert [task["status"] for task in shown["tasks"]] == ["FAILED", "SUCCEEDED"]
    assert (shown["approvals"][0]["decided_by"], shown["approvals"][0]["decided_by_account"]) == (
        "Chair",
        "owner",
    )
    assert api.post(f"{address}/patch", {"diff": HALF}).status_code == 409

    members = members_of(store.open_seekable(shown["bundle_sha256"]))
    assert members["repairs/1/patch.diff"] == WHOLE.encode()
    assert b"xrange" in members["runs/1/stderr.log"]
    assert members["repairs/1/runs/1/stdout.log"] == b"accuracy: 0.8\n"
    assert b"approver-" in members["report.md"]
    assert not any(b"Chair" in content or b"owner" in content for content in members.values())

    assert git(lab.repository, "status", "--short") == ""
    (lab.folder / "mail").write_bytes(api.get(f"{desk}/patch").content)
    git(lab.repository, "am", lab.folder / "mail")
    ran = subprocess.check_output(["python3", "-B", "main.py"], cwd=lab.repository)
    assert ran == b"accuracy: 0.8\n"


@pytest.mark.once
def test_the_download_applies_to_files_with_windows_line_endings(lab):
    draft = broken(lab)
    commit(lab.repository, {"lib.py": LIB.replace("\n", "\r\n")})
    approval = offer(lab.finish(lab.submit(draft)), WHOLE)
    (lab.folder / "mail").write_bytes(candidates.as_mail(approval))
    git(lab.repository, "am", lab.folder / "mail")
    assert (lab.repository / "lib.py").read_bytes().endswith(b"int(5)\r\n")


@pytest.mark.once
def test_the_commands_repair_and_a_stranger_verifies_and_replays_it(lab):
    first = forge("run", lab.write(broken(lab)), "--json")
    mission_id = json.loads(first.stdout)["mission_id"]
    (lab.folder / "mend.diff").write_text(f"From: <who@example.org>\nSubject: Mend\n\n---\n{WHOLE}")
    approval = json.loads(forge("patch", mission_id, lab.folder / "mend.diff", "--json").stdout)
    done = forge("decide", approval["approval_id"], "approve", "--bundle", lab.folder / "b.zip")
    assert (first.returncode, done.returncode) == (6, 0)
    assert "VERIFIED_WITH_PATCH" in done.stdout
    members = members_of(lab.folder / "b.zip")
    assert approval["action_hash"].encode() in members["record.json"]
    assert b"who@example.org" not in b"".join(members.values())

    verified = json.loads(forge("verify", lab.folder / "b.zip", "--json").stdout)
    assert verified["verdict"] == "VERIFIED_WITH_PATCH"
    assert {"bundle:candidate", "patch_approved"} <= {check["name"] for check in verified["checks"]}
    bundles.export(Mission.objects.get(), lab.folder / "e.zip", with_paper=False)
    replayed = json.loads(
        forge("replay", lab.folder / "e.zip", "--json", home=lab.folder / "home").stdout
    )
    assert (replayed["verdict"], len(replayed["tasks"])) == ("VERIFIED_WITH_PATCH", 2)


def test_two_simultaneous_decisions_give_one_winner_and_one_candidate_run(lab):
    mission = waiting(lab)
    approval_id = offer(mission, WHOLE).pk

    def try_to_approve(_):
        try:
            return decide(Approval.objects.get(pk=approval_id))
        except Conflict:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert len(list(filter(None, pool.map(try_to_approve, range(4))))) == 1
    assert finished(mission).verdict == "VERIFIED_WITH_PATCH"
    kinds = sorted(Operation.objects.values_list("kind", flat=True))
    assert kinds == ["CANDIDATE_COMMIT", "SANDBOX_RUN", "SANDBOX_RUN", "SEAL"]


@pytest.mark.parametrize("altered", ["bytes", "row"])
def test_a_patch_altered_after_approval_never_runs(lab, monkeypatch, altered):
    monkeypatch.setattr(worker, "MAX_FAULTS", 1)
    mission = waiting(lab)
    approval = offer(mission, WHOLE)
    decide(approval)
    if altered == "bytes":
        path_of(approval.action_hash).write_text(CHEAT)
    else:
        Approval.objects.update(action_hash=store.put_bytes(CHEAT.encode()).sha256)
    mission = finished(mission)
    assert (mission.verdict, mission.fault) == ("INCONCLUSIVE", "forge")
    assert not ledger.sandbox_runs(approval.task).exists()


@pytest.mark.parametrize("ending", ["rejected", "undecided", "no diff"])
def test_rejection_and_expiry_end_with_the_baselines_verdict_and_a_bundle(lab, ending):
    mission = waiting(lab)
    approval = ending != "no diff" and offer(mission, WHOLE)
    if ending == "rejected":
        decide(approval, approved=False)
    else:
        Mission.objects.update(waits_until=timezone.now())
        if approval:
            with pytest.raises(Conflict, match="EXPIRED"):
                decide(approval)
        sweep.sweep()
    mission = finished(mission)
    assert (mission.status, mission.verdict, mission.failure_code) == (
        "FAILED",
        "INCONCLUSIVE",
        "RUN_FAILED",
    )
    assert "the baseline stands" in mission.message
    bundles.save(mission, lab.folder / "b.zip")
    assert forge("verify", lab.folder / "b.zip").returncode == 3


def test_one_round_is_the_default_and_more_are_cumulative(lab):
    once = waiting(lab)
    decide(offer(once, HALF))
    assert finished(once).message.startswith("With the approved patch")
    assert finished(once).verdict == "INCONCLUSIVE"

    twice = waiting(lab, rounds=2)
    decide(offer(twice, HALF))
    assert finished(twice).status == "WAITING_APPROVAL"
    decide(offer(twice, WHOLE))
    assert finished(twice).verdict == "VERIFIED_WITH_PATCH"
    assert [approval.status for approval in twice.approvals.all()] == ["APPROVED"] * 2


def test_a_new_diff_replaces_an_undecided_one_and_cancelling_ends_the_wait(lab):
    mission = waiting(lab)
    first, second = offer(mission, HALF), offer(mission, WHOLE)
    with pytest.raises(Conflict):
        decide(first)
    lifecycle.cancel(mission)
    with pytest.raises(Conflict):
        decide(second)
    assert finished(mission).status == "CANCELLED"


def test_a_baseline_that_holds_needs_no_repair(lab):
    budget = {"allowed_paths": ["."]}
    assert (
        lab.run("print('accuracy:', 4 / 5)", mode="repair", change_budget=budget).verdict
        == "VERIFIED"
    )


def test_the_engine_never_learns_the_claims_even_from_a_refusal(lab, engine):
    replies.extend([CHEAT, WHOLE])
    mission = waiting(lab, claim={"name": "secret-name"})
    shown = json.dumps([asdict(case) | {"refused_diff": "", "max_cost_usd": ""} for case in cases])
    assert "0.8" not in shown
    assert "secret-name" not in shown
    assert (list(cases[0].files), "xrange" in cases[0].logs["stderr.log"]) == (["lib.py"], True)
    assert [case.max_cost_usd for case in cases] == [1.0, 0.75]

    decide(mission.approvals.get())
    assert (finished(mission).verdict, len(cases)) == ("VERIFIED_WITH_PATCH", 2)


@pytest.mark.parametrize(("budget", "calls"), [(100, 3), (0.5, 2), (0, 0)])
def test_retries_and_spending_are_bounded_and_then_a_person_may_step_in(lab, engine, budget, calls):
    replies.extend(["not a diff"] * 9)
    mission = waiting(lab, budget={"max_cost_usd": budget})
    assert (len(cases), mission.cost_usd, mission.status) == (
        calls,
        calls * 0.25,
        "WAITING_APPROVAL",
    )
    assert "forge patch" in mission.message
    assert offer(mission, WHOLE).status == "PENDING"

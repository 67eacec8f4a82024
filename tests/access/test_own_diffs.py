import pytest
from django.core.management import call_command

from evidence.owner import owner
from missions import lifecycle
from missions.models import Approval, Mission
from missions.repair import approvals, deciding
from tests.access.conftest import browser_of, caller, person
from tests.pages import cases


@pytest.fixture(autouse=True)
def _no_self_approval(settings, monkeypatch):
    settings.FORGE_ALLOW_SELF_APPROVAL = False
    monkeypatch.setattr(lifecycle, "ring_queue", lambda *_: None)


def decide(user, approval, *, approved=True, name="x"):
    decision = {"approved": approved, "decided_by": name}
    return caller(user).post(f"/v1/approvals/{approval.pk}/decide", decision)


def test_no_door_lets_the_author_approve_nor_does_another_persons_offer_of_the_same(lab, capsys):
    approval, second, third = cases.offered(lab), person("approver"), person("approver", "third")
    assert decide(owner(), approval, name="approver").status_code == 403
    desk, form = browser_of(owner()), {"choice": "approve", "action_hash": approval.action_hash}
    assert 'value="approve"' not in desk.get("/admin/").text
    assert 'value="approve"' in browser_of(second).get("/admin/").text
    assert desk.post(f"/admin/approvals/{approval.pk}/decide", form).status_code == 403
    with pytest.raises(SystemExit):
        call_command("decide", str(approval.pk), "approve")
    assert "Another approver" in capsys.readouterr().err

    for diff in (cases.DIFF.replace("math", "os"), cases.DIFF):
        again = approvals.offer(approval.mission, diff.encode(), "", second, ring=False)
    assert [decide(user, again).status_code for user in (owner(), second)] == [403, 403]
    assert decide(third, again, name="owner").json()["status"] == "APPROVED"
    assert Approval.objects.get(pk=again.pk).decided_by == "third (owner)"


def test_an_engines_diff_is_the_submitters_who_may_still_reject_it(lab):
    mission, submitter = cases.waiting(lab), person("approver")
    offer = approvals.screened(mission, cases.DIFF.encode(), "", "a model")
    approval = approvals.request(mission, offer)
    assert decide(owner(), approval).status_code == 403, "`forge run` submits as the owner"
    Mission.objects.update(created_by=submitter)
    assert not deciding.barred_as_author(approval, owner())
    assert decide(submitter, approval).status_code == 403
    assert decide(submitter, approval, approved=False).json()["status"] == "REJECTED"


def test_nobody_is_recorded_under_anothers_name(db):
    approver = person("approver")
    for user, claimed, recorded in [
        (approver, "Approver", "approver"),
        (approver, "The\nChair", "approver (The Chair)"),
        (owner(), "The Chair", "The Chair"),
        (owner(), "APPROVER (chair)", "owner (APPROVER (chair))"),
    ]:
        assert deciding.recorded_name(user, claimed) == recorded
    assert len(deciding.recorded_name(approver, "x" * 200)) == 200

import re

import pytest
from django.contrib.auth.models import User
from django.core.files.storage import storages
from django.test import Client
from django.urls import reverse

from broker.client import Broker
from forge_site.access import people
from forge_site.access.models import Role
from forge_site.admin import site
from forge_site.models import Token
from missions import sandbox
from tests.pages import cases


def decide(client, approval, choice, **more):
    form = {"choice": choice, "action_hash": approval.action_hash} | more
    answer = client.post(reverse("admin:decide", args=[approval.pk]), form, follow=True)
    approval.refresh_from_db()
    return answer


def test_the_admins_login_leads_to_the_one_sign_in_page(client, transactional_db):
    for address in ("/admin/", "/admin/login/", "/admin/sandboxes/", "/admin/missions/paper/"):
        assert client.get(address, follow=True).request["PATH_INFO"] == "/sign-in/"
    client.force_login(people.add("guest", Role.RESEARCHER))
    assert client.get("/admin/", follow=True).status_code == 403


def test_deciding_takes_an_approver_and_the_right_hash(signed_in, lab):
    approval, reader = cases.offered(lab), Client()
    reader.force_login(user := people.add("reader", Role.RESEARCHER))
    assert decide(reader, approval, "approve").status_code == 403
    assert "not the one you" in decide(signed_in, approval, "approve", action_hash="0" * 64).text
    assert "Choose Approve or Reject" in decide(signed_in, approval, "").text
    assert approval.status == "PENDING"

    signed_in.post(reverse("admin:auth_user_change", args=[user.pk]), {"role": "approver"})
    assert approval.action_hash in reader.get("/admin/").text
    decide(reader, approval, "reject", comment="No.")
    assert (approval.status, approval.comment) == ("REJECTED", "No.")
    assert (approval.decided_by, approval.decided_by_account.username) == ("reader", "reader")


def test_records_can_be_read_but_not_even_a_superuser_changes_them(signed_in, lab):
    cases.offered(lab)
    records = site._registry.keys() - {User, Token}
    assert {"Mission", "Event", "Approval", "Operation"} <= {model.__name__ for model in records}
    for model in records:
        row, name = model.objects.first(), f"admin:{model._meta.app_label}_{model._meta.model_name}"
        listing = signed_in.get(reverse(f"{name}_changelist"), {"q": ""}).text
        page = re.search(r'<th class="[^"]*"><a href="([^"?]+)', listing)[1]
        assert signed_in.get(page).status_code == 200
        assert "Nothing matches" in signed_in.get(reverse(f"{name}_changelist"), {"q": "§"}).text
        for address in (page, page.replace("/change/", "/delete/"), reverse(f"{name}_add")):
            assert signed_in.post(address, {"post": "yes"}).status_code == 403, address
        chosen = {"action": "delete_selected", "_selected_action": row.pk, "post": "yes"}
        signed_in.post(reverse(f"{name}_changelist"), chosen)
        row.refresh_from_db()


def test_a_damaged_diff_is_not_shown_and_cannot_be_approved_there(signed_in, lab):
    sha256 = cases.offered(lab).action_hash
    with storages["blobs"].open(f"{sha256[:2]}/{sha256}", "wb") as stored:
        stored.write(b"+harmless")
    shown = signed_in.get("/admin/").text
    assert "no longer matches its hash" in shown
    assert "harmless" not in shown
    assert 'value="approve"' not in shown


@pytest.mark.once  # a team's web process has no broker
@pytest.mark.parametrize("call", ["get", "post"])
def test_a_broker_that_is_down_is_a_message(signed_in, monkeypatch, tmp_path, call):
    (tmp_path / "file").touch()
    monkeypatch.setattr(sandbox, "broker", lambda: Broker(tmp_path / "file" / "broker"))
    address = "/admin/sandboxes/" + "some-job/stop" * (call == "post")
    answer = getattr(signed_in, call)(address, follow=True)
    assert answer.status_code == 200
    assert "Cannot reach the broker" in answer.text

import re

import pytest
from django.contrib.auth.models import User
from django.core.files.storage import storages
from django.test import Client
from django.urls import reverse

from broker.client import Broker
from forge_site import accounts
from forge_site.admin import site
from forge_site.models import Token
from missions import sandbox
from missions.admin.listing import Record
from tests.pages import cases


def decide(client, approval, choice, **more):
    form = {"choice": choice, "action_hash": approval.action_hash} | more
    answer = client.post(reverse("admin:decide", args=[approval.pk]), form, follow=True)
    approval.refresh_from_db()
    return answer


def test_the_admins_login_leads_to_the_one_time_link(client, transactional_db):
    for address in ("/admin/", "/admin/login/", "/admin/sandboxes/", "/admin/missions/paper/"):
        answer = client.get(address, follow=True)
        assert "forge login-link" in answer.text
        assert 'type="password"' not in answer.text
    client.force_login(User.objects.create_user("guest"))
    assert client.get("/admin/", follow=True).status_code == 403


def test_deciding_takes_its_own_permission_and_the_right_hash(signed_in, lab):
    approval, reader = cases.offered(lab), Client()
    reader.force_login(cases.staff())
    shown = reader.get("/admin/").text
    assert approval.action_hash in shown
    assert 'value="approve"' not in shown
    assert decide(reader, approval, "approve").status_code == 403
    assert "not the one you" in decide(signed_in, approval, "approve", action_hash="0" * 64).text
    assert "Choose Approve or Reject" in decide(signed_in, approval, "").text
    assert approval.status == "PENDING"

    account = reverse("admin:auth_user_change", args=[User.objects.get(username="reader").pk])
    granted = {"username": "reader", "is_active": "on", "is_staff": "on", "decides": "on"}
    assert reader.post(account, granted).status_code == 403
    signed_in.post(account, granted)
    decide(reader, approval, "reject", comment="No.")
    assert (approval.status, approval.comment) == ("REJECTED", "No.")
    assert (approval.decided_by, approval.decided_by_account.username) == ("reader", "reader")


def test_records_can_be_read_but_not_even_a_superuser_changes_them(signed_in, lab):
    cases.offered(lab)
    records = [model for model, admin in site._registry.items() if isinstance(admin, Record)]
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


@pytest.mark.parametrize("call", ["get", "post"])
def test_a_broker_that_is_down_is_a_message(signed_in, monkeypatch, tmp_path, call):
    (tmp_path / "file").touch()
    monkeypatch.setattr(sandbox, "broker", lambda: Broker(tmp_path / "file" / "broker"))
    address = "/admin/sandboxes/" + "some-job/stop" * (call == "post")
    answer = getattr(signed_in, call)(address, follow=True)
    assert answer.status_code == 200
    assert "Cannot reach the broker" in answer.text


def test_a_token_is_shown_once_and_revoked_and_only_its_holder_or_a_superuser_can(signed_in):
    reader, add = Client(), reverse("admin:forge_site_token_add")
    reader.force_login(user := cases.staff())
    reader.post(add, {"kind": "sign-in", "user": User.objects.get(username="owner").pk})
    assert not Token.objects.exists()

    made = reader.post(add, {"kind": "api", "name": "CI", "user": user.pk}).text
    secret = re.search(r'data-copy="(forge_[^"]+)', made)[1]
    assert accounts.bearer(f"Bearer {secret}") == user
    token, other = Token.objects.get(), Client()
    page = reverse("admin:forge_site_token_change", args=[token.pk])
    assert secret not in reader.get(page).text
    other.force_login(cases.staff("other"))
    other.post(page.replace("change", "delete"), {"post": "yes"})
    assert accounts.bearer(f"Bearer {secret}") == user
    signed_in.post(page.replace("change", "delete"), {"post": "yes"})
    assert accounts.bearer(f"Bearer {secret}") is None

import json
import re
from datetime import timedelta
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from evidence.owner import owner
from forge_site.access.models import Token
from studio.schedules.models import Schedule
from tests.access.conftest import PASSWORD, browser_of, caller, calling_with, person

pytestmark = pytest.mark.django_db


def forge(*arguments):
    call_command(*arguments, "--json", stdout=(printed := StringIO()), stderr=StringIO())
    return json.loads(printed.getvalue())


def refused(*arguments):
    with pytest.raises(SystemExit, match="2"):
        call_command(*arguments, stderr=(printed := StringIO()))
    return printed.getvalue()


def twice(password, **more):
    return {"new_password1": password, "new_password2": password, **more}


def signs_in(name, password):
    return Client().post("/sign-in/", {"username": name, "password": password}).status_code == 302


def shown_secret(answer):
    return re.search(r'id="secret".*?data-copy="([^"]+)', answer.text)[1]


def test_a_new_person_sets_a_sound_password_by_a_link_that_works_once(client):
    link = forge("user", "add", "Reader-One", "--role", "Researcher")["url"]
    assert not User.objects.get(username="reader-one").has_usable_password()
    preview = Client().get(link)
    assert (preview.status_code, preview["Referrer-Policy"]) == (200, "strict-origin")
    assert Client().get(link.replace("password/", "")).status_code == 403
    for weak in ("too short", "password1234", "309485720394857", "reader-one-12"):
        assert client.post(link, twice(weak)).status_code == 422, weak
    client.post(link, twice(PASSWORD))
    assert client.get("/missions/new/").status_code == 200
    assert Client().post(link, twice("another long phrase")).status_code == 403
    assert signs_in(" READER-one ", PASSWORD)
    assert not signs_in("owner", "owner")


def test_a_password_link_expires_and_a_newer_one_replaces_it(client):
    first, second = forge("user", "add", "reader")["url"], forge("user", "link", "reader")["url"]
    assert (client.get(first).status_code, client.get(second).status_code) == (403, 200)
    assert Token.objects.get().expires_at <= timezone.now() + timedelta(days=7)
    Token.objects.update(expires_at=timezone.now())
    assert client.get(second).status_code == 403


def test_signing_in_leads_back_to_our_pages_only(client):
    given = {"username": person("viewer").username, "password": PASSWORD}
    assert client.post("/sign-in/", given | {"next": "/studio/"}).url == "/studio/"
    assert client.post("/sign-in/", given | {"next": "//elsewhere.example/"}).url == "/"


def test_changing_a_password_takes_the_old_one_and_signs_other_browsers_out():
    user, new = person("viewer"), "nine low bridges"
    here, there = browser_of(user), browser_of(user)
    assert here.post("/account/password/", twice(new, old_password="?")).status_code == 422
    here.post("/account/password/", twice(new, old_password=PASSWORD))
    assert (here.get("/account/").status_code, there.get("/account/").status_code) == (200, 302)
    assert (signs_in("viewer", new), signs_in("viewer", PASSWORD)) == (True, False)


def test_nothing_of_a_disabled_account_works_even_once_it_is_enabled():
    user = person("approver")
    browser, api, link = browser_of(user), caller(user), forge("user", "link", "approver")["url"]
    Schedule.objects.create(question="Why?", next_at=timezone.now(), created_by=user)
    assert forge("user", "disable", "approver")["state"] == "disabled"
    assert Schedule.objects.get().next_at is None
    assert "disabled" in refused("token", "--user", "approver")
    fresh = forge("user", "enable", "approver")["url"]
    found = [browser.get("/account/"), api.get("/v1/missions"), Client().get(link)]
    assert [answer.status_code for answer in found] == [302, 401, 403]
    assert not signs_in("approver", PASSWORD)
    assert Client().get(fresh).status_code == 200


def test_the_command_refuses_bad_names_and_spares_the_owner():
    assert "already" in refused("user", "add", "OWNER")
    for name in ("two words", "\N{CYRILLIC SMALL LETTER O}wner", "", "a" * 151, "a\0"):
        assert "a-z" in refused("user", "add", name)
        assert "no account" in refused("user", "disable", name)
    for change in (("disable", "owner"), ("role", "owner", "viewer"), ("link", "owner")):
        assert "cannot be changed" in refused("user", *change)
    forge("user", "add", "reader")
    forge("user", "role", "reader", "approver")
    assert [(u["name"], u["role"], u["state"]) for u in forge("user", "list")["users"]] == [
        ("owner", "administrator", "active"),
        ("reader", "approver", "invited"),
    ]


def test_an_administrator_adds_and_disables_people_at_the_desk(client):
    desk, new = browser_of(person("administrator")), {"username": "reader", "role": "viewer"}
    client.post(shown_secret(desk.post("/admin/auth/user/add/", new)), twice(PASSWORD))
    assert "already" in desk.post("/admin/auth/user/add/", new).text
    assert "reader" in desk.get("/admin/auth/user/").text
    for user, status in ((owner(), 403), (User.objects.get(username="reader"), 302)):
        address = f"/admin/auth/user/{user.pk}/"
        assert desk.get(f"{address}change/").status_code == 200
        assert desk.post(f"{address}delete/", {"post": "yes"}).status_code == 403
        assert desk.post(f"{address}change/", {"do": "disable"}).status_code == status
    assert client.get("/account/").status_code == 302


def test_a_token_is_shown_once_keeps_to_its_scope_and_expires():
    browser = browser_of(person("researcher"))
    assert browser.post("/account/", {"scope": "approver"}).status_code == 422
    secret = shown_secret(browser.post("/account/", {"scope": "viewer", "days": 2, "name": "CI"}))
    api, token = calling_with(secret), Token.objects.get()
    assert (token.last_used_at, round((token.expires_at - token.created_at) / timedelta(1))) == (
        None,
        2,
    )
    assert (api.get("/v1/missions").status_code, api.post("/v1/missions").status_code) == (200, 403)
    page = browser.get("/account/").text
    assert Token.objects.get().last_used_at.isoformat() in page
    assert secret not in page
    Token.objects.update(expires_at=timezone.now())
    assert api.get("/v1/missions").status_code == 401


def test_only_its_holder_or_an_administrator_revokes_a_token():
    holder = person("viewer")
    apis = caller(holder), caller(holder), caller(holder)
    own, at_desk, by_command = Token.objects.order_by("pk").values_list("pk", flat=True)
    assert browser_of(person("approver")).post(f"/account/tokens/{own}/revoke").status_code == 404
    assert [api.get("/v1/missions").status_code for api in apis] == [200] * 3
    browser_of(holder).post(f"/account/tokens/{own}/revoke")
    browser_of(owner()).post(f"/admin/forge_site/token/{at_desk}/delete/", {"post": "yes"})
    forge("token", "--revoke", str(by_command))
    assert [api.get("/v1/missions").status_code for api in apis] == [401] * 3


def test_forge_token_alone_gives_the_owner_a_full_and_lasting_one():
    person("viewer")
    assert "cannot be more" in refused("token", "--user", "viewer", "--scope", "researcher")
    assert "days" in refused("token", "--days", "0")
    assert forge("token").keys() == {"token"}
    (token,) = forge("token", "--list")["tokens"]
    assert (token["user"], token["scope"], token["expires_at"]) == ("owner", "approver", None)

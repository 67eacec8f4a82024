import re
import uuid
from html.parser import HTMLParser
from urllib.parse import urljoin

import pytest
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.test import Client
from django.urls import URLResolver, get_resolver, path, resolve
from rest_framework.response import Response
from rest_framework.views import APIView

from evidence.owner import owner
from forge_site import urls
from forge_site.access import people, policy
from forge_site.access.models import Role
from forge_site.api import BearerAuthentication
from tests.access.conftest import browser_of, caller, person
from tests.pages import cases

pytestmark = pytest.mark.once
UNSAFE = ("post", "put", "patch", "delete")
# Written out again, so that opening another address to viewers takes a change here too.
A_VIEWERS_OWN = {
    "/account/",
    "/account/password/",
    "/account/tokens/1/revoke",
    "/missions/verify/",
    "/sign-out",
}
PUBLIC = {
    "/healthz",
    "/language",
    "/sign-in/",
    "/sign-in/1",
    "/sign-in/password/1",
    "/static/1",
}


def addresses(patterns=None, start="/"):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        text = start + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from addresses(pattern.url_patterns, text)
        else:
            text = re.sub(r"\(\?P<\w+>([^|)]*)[^)]*\)", r"\1", text).replace(".*", "1")
            text = re.sub(r"<uuid:\w+>", str(uuid.uuid4()), re.sub(r"[$^]", "", text))
            yield re.sub(r"<[^>]+>", "1", text)


def is_call(address):
    view = resolve(address).func
    return hasattr(view, "cls") and "authentication_classes" not in view.initkwargs


def test_every_unsafe_method_at_every_address_is_refused_for_a_viewer(db):
    viewer, everywhere = person("viewer"), set(addresses())
    clients = {False: browser_of(viewer), True: caller(viewer)}
    assert len(everywhere) > 100
    for address in everywhere - A_VIEWERS_OWN - PUBLIC:
        for method in UNSAFE:
            answer = getattr(clients[is_call(address)], method)(address)
            assert answer.status_code == 403, (method, address)


def test_only_the_public_addresses_answer_a_stranger(db):
    for address in set(addresses()) - PUBLIC:
        answer = Client().get(address)
        to_sign_in = answer.get("Location", "").startswith(("/sign-in/", "/admin/login/"))
        assert answer.status_code == 401 or to_sign_in, address


def test_the_policy_names_only_addresses_that_exist():
    names = {resolve(address).view_name for address in addresses()}
    assert (policy.OPEN_TO_VIEWERS | policy.FORMS | policy.DECISIONS) - names == set()


class Forgetful(APIView):
    def post(self, request):
        return Response()


urlpatterns = [
    path("new-page", lambda request: HttpResponse()),
    path("v1/new-call", Forgetful.as_view()),
    *urls.urlpatterns,
]


@pytest.mark.urls(__name__)
@pytest.mark.parametrize(("role", "status"), [("viewer", 403), ("researcher", 200)])
def test_a_new_page_or_call_is_guarded_without_asking(db, role, status):
    assert Forgetful.authentication_classes == [BearerAuthentication]
    user = person(role)
    assert browser_of(user).post("/new-page").status_code == status
    assert caller(user).post("/v1/new-call").status_code == status


def test_the_desk_takes_an_approver_and_accounts_an_administrator(db):
    decide = f"/v1/approvals/{uuid.uuid4()}/decide"
    pages = ("/missions/new/", "/admin/", "/admin/auth/user/add/", "/admin/forge_site/token/")
    for role, statuses in {
        "viewer": [403, 403, 403, 403, 403],
        "researcher": [200, 403, 403, 403, 403],
        "approver": [200, 200, 403, 403, 404],
        "administrator": [200, 200, 200, 200, 404],
    }.items():
        browser = browser_of(user := person(role))
        found = [browser.get(page) for page in pages] + [caller(user).post(decide)]
        assert [answer.status_code for answer in found] == statuses, role


def test_an_account_made_some_other_way_only_reads(db):
    api = caller(User.objects.create_user("stray", is_staff=True))
    assert (api.get("/v1/missions").status_code, api.post("/v1/missions").status_code) == (200, 403)


class Offers(HTMLParser):
    """Where a page's links lead, and where its buttons post."""

    def __init__(self, page, here):
        super().__init__()
        self.here, self.action, self.links, self.posts = here, None, set(), set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "a" and given.get("href", "#")[0] not in "#?h":
            self.links.add(urljoin(self.here, given["href"]).partition("#")[0])
        if tag == "form":
            posts = given.get("method") == "post"
            self.action = urljoin(self.here, given.get("action", "")) if posts else None
        if tag == "button" and self.action and given.get("type") != "button":
            self.posts.add(self.action)

    def handle_endtag(self, tag):
        self.action = None if tag == "form" else self.action


def test_a_viewer_is_offered_nothing_that_would_be_refused(lab):
    mission = cases.offered(lab).mission.get_absolute_url()
    assert f"{mission}cancel" in Offers(browser_of(owner()).get(mission).text, mission).posts
    viewer, seen, ahead = browser_of(person("viewer")), set(), {"/missions/"}
    while ahead:
        seen.add(address := ahead.pop())
        answer = viewer.get(address, follow=True)
        assert answer.status_code == 200, address
        if not answer.streaming and "html" in answer["Content-Type"]:
            offers = Offers(answer.text, address)
            assert offers.posts <= A_VIEWERS_OWN | PUBLIC, address
            ahead |= {link for link in offers.links - seen if "at=" not in link}
    assert {mission, "/studio/teams/", "/studio/schedules/", "/status/", "/account/"} <= seen


def test_a_change_of_role_binds_open_sessions_and_old_tokens(db):
    user = person("researcher")
    browser, api = browser_of(user), caller(user)
    assert api.post("/v1/missions").status_code == 422
    people.change_role(user, Role.VIEWER)
    assert "Researcher" in api.post("/v1/missions").json()["detail"]
    assert browser.get("/missions/new/").status_code == 403
    people.change_role(user, Role.APPROVER)
    assert api.post(f"/v1/approvals/{uuid.uuid4()}/decide").status_code == 403

import errno

import pytest
from django.core.cache.backends.redis import RedisCache
from django.db import OperationalError, connection
from django.test import Client

from evidence import store
from forge_site import accounts
from forge_site.access import counters, throttles
from tests.access.conftest import PASSWORD, browser_of, caller, calling_with, person
from tests.team.services import Redis

pytestmark = [pytest.mark.django_db, pytest.mark.once]


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    monkeypatch.setattr(throttles, "GUESSES_A_QUARTER", 2)
    monkeypatch.setattr(throttles, "ALL_GUESSES_A_QUARTER", 5)
    monkeypatch.setattr(throttles, "BAD_TOKENS_A_MINUTE", 2)
    monkeypatch.setattr(throttles, "BAD_LINKS_A_QUARTER", 2)


def attempt(address, password="wrong", name="viewer", client=None):
    given = {"username": name, "password": password}
    return (client or Client()).post("/sign-in/", given, REMOTE_ADDR=address).status_code


def test_one_address_gets_a_few_guesses_and_locks_nobody_else_out(clock):
    person("viewer")
    assert [attempt("192.0.2.1") for _ in range(9)] == [422] * 2 + [429] * 7
    assert attempt("192.0.2.1", PASSWORD, "VIEWER") == 429
    assert [attempt("192.0.2.2", PASSWORD) for _ in range(6)] == [302] * 6
    clock.now += throttles.QUARTER
    assert attempt("192.0.2.1", PASSWORD) == 302


def test_one_network_cannot_try_a_password_on_every_name():
    statuses = [attempt(f"2001:db8::{n}", name=f"name{n}") for n in range(6)]
    assert statuses == [422] * 5 + [429]


def test_many_addresses_get_few_guesses_and_a_known_browser_still_signs_in():
    known, strangers = Client(), Client()
    attempt("192.0.2.1", PASSWORD, person("viewer").username, known)
    attempt("192.0.2.1", PASSWORD, person("researcher").username, strangers)
    assert [attempt(f"192.0.2.{n}") for n in range(6)] == [422] * 5 + [429]
    assert attempt("192.0.2.9", PASSWORD, client=strangers) == 429
    assert attempt("192.0.2.9", PASSWORD, client=known) == 302
    assert [attempt("192.0.2.9", client=known) for _ in range(3)] == [422, 422, 429]


def test_the_old_password_cannot_be_guessed_on_the_page_that_changes_it():
    browser = browser_of(person("viewer"))
    answers = [browser.post("/account/password/", {"old_password": "?"}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [422, 422, 429]


def test_bad_tokens_and_links_are_throttled_while_good_ones_pass(client):
    answers = [calling_with("wrong").get("/v1/missions") for _ in range(3)]
    answers += [client.get(f"/sign-in/{start}wrong") for start in ("", "password/", "")]
    assert [(answer.status_code, answer.get("Retry-After")) for answer in answers] == [
        *[(401, None), (401, None), (429, "60")],
        *[(403, None), (403, None), (429, "900")],
    ]
    assert caller(person("viewer")).get("/v1/missions").status_code == 200
    assert client.get(accounts.sign_in_link()).status_code == 302


def test_an_accounts_pages_and_tokens_share_one_request_rate(settings, clock):
    settings.FORGE_REQUESTS_PER_MINUTE, user = 2, person("viewer")
    assert caller(user).get("/v1/missions").status_code == 200
    assert browser_of(user).get("/missions/").status_code == 200
    clock.now += 45
    for answer in (caller(user).get("/v1/missions"), browser_of(user).get("/missions/")):
        assert (answer.status_code, answer["Retry-After"]) == (429, "15")
        assert "2 requests a minute" in answer.text
    assert caller(person("researcher")).get("/v1/missions").status_code == 200


def test_requests_are_served_and_guesses_counted_when_redis_is_flushed_or_down(monkeypatch):
    api = caller(person("viewer"))
    monkeypatch.setattr(counters, "_resting_until", 0)
    with Redis() as redis:
        shared = RedisCache(redis.url, {})
        monkeypatch.setattr(counters, "_shared", lambda: shared)
        assert [attempt("192.0.2.1") for _ in range(3)] == [422, 422, 429]
        redis.flush()
        assert (api.get("/v1/missions").status_code, attempt("192.0.2.1")) == (200, 422)
        redis.stop()
        assert api.get("/v1/missions").status_code == 200
        assert [attempt("192.0.2.2") for _ in range(3)] == [422, 422, 429]


def test_a_lost_database_is_a_503_for_calls_and_pages():
    def lost(*_):
        raise OperationalError("connection refused")

    user = person("viewer")
    api, browser = caller(user), browser_of(user)
    browser.raise_request_exception = False
    with connection.execute_wrapper(lost):
        call, page = api.get("/v1/missions"), browser.get("/missions/")
    assert list(call.json()) == ["detail"]
    for answer in (call, page):
        assert (answer.status_code, answer["Retry-After"]) == (503, "5")
        assert "database is out of reach" in answer.text


def test_a_full_disk_is_a_503(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store, "put_chunks", full)
    with open(__file__, "rb") as file:
        answer = caller(person("researcher")).post("/v1/papers", {"file": file}, "multipart")
    assert (answer.status_code, "disk is full" in answer.json()["detail"]) == (503, True)

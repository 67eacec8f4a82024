from concurrent.futures import Future
from types import SimpleNamespace
from uuid import uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError

from evidence import doorbell
from missions.api import waiting
from missions.models import IdempotentCall, Mission, Preparation
from tests.pages.cases import PRINT


@pytest.fixture(autouse=True)
def _no_queue(monkeypatch):
    monkeypatch.setattr(doorbell, "ring", lambda *_: None)


def test_a_call_that_dies_before_its_key_is_stored_leaves_nothing_to_double(api, lab, monkeypatch):
    def lost(_):
        raise OperationalError

    def post():
        return api.post("/v1/missions", {"spec": spec}, HTTP_IDEMPOTENCY_KEY="once")

    spec = lab.frozen(PRINT)
    with monkeypatch.context() as failing:
        failing.setattr(IdempotentCall, "save", lost)
        assert post().status_code == 503
    assert post().json()["mission_id"] == str(Mission.objects.get().pk)


def test_a_repeated_key_follows_the_work_that_the_first_call_started(api):
    def post(content):
        file = {"file": SimpleUploadedFile("paper.txt", content)}
        return api.post("/v1/papers?wait=0", file, "multipart", HTTP_IDEMPOTENCY_KEY="once")

    assert post(b"A paper").json() == post(b"A paper").json()
    assert post(b"Another").status_code == 409
    Preparation.objects.update(status="SUCCEEDED", result='{"sha256": "its own"}')
    assert (post(b"A paper").json(), Preparation.objects.count()) == ({"sha256": "its own"}, 1)


def test_a_long_poll_ends_when_its_client_hangs_up(transactional_db):
    hung_up, asked = Future(), []
    request = SimpleNamespace(query_params={"wait": 300}, user=SimpleNamespace(pk=1))
    request.scope = {waiting.HUNG_UP: hung_up}
    waiting.wait_until(request, uuid4(), lambda: asked.append(hung_up.set_result(None)))
    assert len(asked) == 1


def test_too_many_long_polls_are_refused(api, monkeypatch):
    monkeypatch.setattr(waiting, "MAX_WAITING", 0)
    answer = api.get(f"/v1/missions/{uuid4()}?wait=1")
    assert (answer.status_code, answer["Retry-After"]) == (429, "1")


def test_a_nul_or_a_broken_character_is_refused_by_name(api):
    for answer in (
        api.get("/v1/missions?status=%00"),
        api.post("/v1/papers", '{"path": "\\u0000"}', content_type="application/json"),
        api.post("/v1/papers", '{"path": "\\ud800"}', content_type="application/json"),
    ):
        assert (answer.status_code, "NUL" in answer.json()["detail"]) == (422, True)

import json
import uuid
from pathlib import Path

import jsonschema
import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from rest_framework.test import APIClient

from evidence.owner import owner
from forge_site import accounts, schemas
from forge_site.access import throttles
from forge_site.models import Token
from missions import lifecycle
from missions.api import shapes
from missions.models import Attempt, Mission
from tests.evidence.specs import V1, changed

PRINT = "print('accuracy:', 4 / 5)"


@pytest.fixture(autouse=True)
def _no_queue(monkeypatch):
    monkeypatch.setattr(lifecycle, "ring_queue", lambda *_: None)


def test_every_call_needs_an_api_token(transactional_db, monkeypatch):
    monkeypatch.setattr(throttles, "BAD_TOKENS_A_MINUTE", 10_000)
    link_secret = accounts.sign_in_link().rpartition("/")[2]
    for path, calls in schemas.schema("openapi")["paths"].items():
        address = "/".join(str(uuid.uuid4()) if p.endswith("}") else p for p in path.split("/"))
        for method in calls:
            for header in ("", "Bearer wrong", f"Bearer {link_secret}"):
                answer = getattr(APIClient(), method)(address, HTTP_AUTHORIZATION=header)
                assert (answer.status_code, list(answer.json())) == (401, ["detail"]), path


def test_a_token_is_stored_only_as_a_hash(token):
    assert token not in str(list(Token.objects.values()))


def test_a_sign_in_link_works_once_and_not_for_ever(client, transactional_db):
    first, second = accounts.sign_in_link(), accounts.sign_in_link()
    assert client.get("/missions/").url.startswith("/sign-in/")
    client.get(first)
    assert b"No missions yet" in client.get("/missions/").content
    client.post("/sign-out")
    assert client.get(first).status_code == 403
    Token.objects.update(expires_at=timezone.now())
    assert client.get(second).status_code == 403
    assert not owner().has_usable_password()


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "spec"),
        ("[1]", "spec"),
        ("{", "Not valid JSON"),
        ('{"spec": {"mode": 1, "mode": 2}}', "repeated"),
        (json.dumps({"spec": changed(V1, {"metric.tolerence": 1})}), "Did you mean `tolerance`"),
        (json.dumps({"spec": V1}), "forge paper add"),
    ],
    ids=range(6),
)
def test_bad_input_is_a_422_that_names_the_cause(api, body, words):
    answer = api.post("/v1/missions", body, content_type="application/json")
    assert answer.status_code == 422
    assert words in answer.json()["detail"]


def test_unknown_addresses_answer_404_as_json(api):
    for address in ("/v1/missions/1", f"/v1/missions/{uuid.uuid4()}?wait=50", "/v1/schemas/x.json"):
        answer = api.get(address)
        assert (answer.status_code, list(answer.json())) == (404, ["detail"])


def test_an_idempotency_key_makes_one_mission(api, lab):
    spec = lab.frozen(PRINT)

    def post(document):
        return api.post("/v1/missions", {"spec": document}, HTTP_IDEMPOTENCY_KEY="once")

    assert post(spec).json() == post(spec).json()
    assert post(spec | {"title": "Another"}).status_code == 409
    assert Mission.objects.count() == 1


def test_cancel_and_bundle_answer_409_at_the_wrong_time(api, lab):
    address = (
        "/v1/missions/" + api.post("/v1/missions", {"spec": lab.frozen(PRINT)}).json()["mission_id"]
    )
    waiting = api.get(f"{address}?wait=0.05").json()
    assert (waiting["status"], waiting["verdict"], waiting["claims"][0]["passed"]) == (
        "READY",
        None,
        None,
    )
    assert api.get(f"{address}/bundle").status_code == 409
    cancelled = api.post(f"{address}/cancel")
    assert (cancelled.status_code, cancelled.json()["status"]) == (202, "CANCELLED")
    assert api.post(f"{address}/cancel").status_code == 409


def test_the_list_is_paged_filtered_and_takes_a_fixed_number_of_queries(api, lab):
    spec = lab.frozen(PRINT)

    def queries():
        with CaptureQueriesContext(connection) as captured:
            api.get("/v1/missions")
        return sum('last_used_at" =' not in query["sql"] for query in captured)

    api.post("/v1/missions", {"spec": spec})
    lab.finish(Attempt.objects.get())
    few = queries()
    for _ in range(4):
        api.post("/v1/missions", {"spec": spec})
    assert queries() == few
    page = api.get("/v1/missions?limit=2&status=READY").json()
    assert (page["count"], len(page["results"]), bool(page["next"])) == (4, 2, True)

    (verified,) = api.get("/v1/missions?verdict=VERIFIED").json()["results"]
    assert verified.keys() == shapes.Mission().fields.keys()
    assert verified["claims"][0].keys() == shapes.Claim().fields.keys()


@pytest.mark.parametrize("name", schemas.NAMES)
def test_the_shipped_schemas_are_the_served_ones(api, name):
    shipped = Path(settings.BASE_DIR, "docs", "schemas", f"{name}.json").read_text()
    assert api.get(f"/v1/schemas/{name}.json").json() == json.loads(shipped), (
        "forge schemas docs/schemas"
    )


def test_real_specs_fit_their_json_schemas(lab):
    jsonschema.validate(V1, schemas.schema("spec-v1"))
    jsonschema.validate(lab.frozen(PRINT), schemas.schema("spec-v2"))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(V1, schemas.schema("spec-v2"))

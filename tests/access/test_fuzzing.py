"""Requests that schemathesis makes from the OpenAPI schema. TEST_EXAMPLES=100 runs it at length."""

import os
import socket

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings, strategies
from schemathesis import GenerationMode

from forge_site import schemas
from studio import runs
from studio.teams.levels import team_for
from tests.pages import cases
from tests.server import running_server
from tests.studio.conftest import world  # noqa: F401
from tests.studio.world import QUESTION

EXAMPLES = int(os.environ.get("TEST_EXAMPLES", 5))
INDEXES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")


def tame(case):
    """Nothing waits, and no image is built: a base that is not registered stops the build."""
    if not isinstance(case.query, dict):
        case.query = {}
    if case.method == "POST" or "wait" in case.query:
        case.query["wait"] = "0"
    is_build = isinstance(case.body, dict) and not case.body.keys() & {"file", "path", "reference"}
    if case.path == "/v1/images" and is_build:
        case.body["base"] = f"sha256:{'0' * 64}"


def test_no_generated_request_gets_a_5xx(lab, token, world):  # noqa: F811
    approval, failures, statuses = cases.offered(lab), {}, set()
    run = runs.create(QUESTION, team_for("quick"))
    real = {"mission_id": approval.mission_id, "approval_id": approval.pk, "run_id": run.id}
    headers = {"Authorization": f"Bearer {token}"}

    def fuzz(operation):
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]

        @settings(
            max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
        )
        @given(strategies.data(), strategies.booleans())
        def send(data, imagined):
            case = data.draw(strategies.one_of(modes))
            for name in real.keys() & (case.path_parameters or {}):
                if not imagined:
                    case.path_parameters[name] = str(real[name])
            tame(case)
            answer = case.call(server.url, headers=headers, timeout=120, allow_redirects=False)
            statuses.add(answer.status_code)
            if answer.status_code >= 500:
                failures[operation.label] = (case.path_parameters, case.query, case.body)

        send()

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        no_index = dict.fromkeys(INDEXES, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with running_server(lab.folder, **world.environment() | no_index) as server:
            document = schemathesis.openapi.from_dict(schemas.schema("openapi"))
            for operation in document.get_all_operations():
                fuzz(operation.ok())
    assert failures == {}
    assert statuses >= {200, 404, 422}

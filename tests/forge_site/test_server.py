"""The whole server, as outside scripts and browsers meet it."""

import hashlib
import json
import uuid
from datetime import timedelta

import httpx2
import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from evidence import events
from missions import papers, sandbox
from missions.models import Attempt, Operation
from missions.reach import Reach, quiet
from tests.browser import chromium
from tests.evidence.specs import V1, changed
from tests.evidence.test_store_and_log import Said
from tests.missions.lab import eventually, forge, git, processes_with
from tests.server import running_server

PRINT = "print('accuracy:', 4 / 5)"


def ended(client, mission_id):
    return client.get(f"/v1/missions/{mission_id}?wait=100").json()


def test_a_v1_spec_goes_from_the_api_to_its_bundle(lab, token):
    lab.draft("import json; json.dump({'accuracy': 0.801}, open('result.json', 'w'))")
    paper = papers.add("paper.txt", Reach.terminal(lab.folder), quiet)
    pins = {
        "paper.artifact_id": paper.artifact_id,
        "paper.sha256": paper.sha256,
        "repository.url_or_path": str(lab.repository),
        "repository.commit_sha": git(lab.repository, "rev-parse", "HEAD"),
        "execution.image_digest": lab.image.digest,
    }
    spec = changed(V1, pins)
    with running_server(lab.folder) as server, server.client(token) as client:
        created = client.post("/v1/missions", json={"spec": spec}).json()
        mission = ended(client, created["mission_id"])
        bundle = client.get(
            f"/v1/missions/{created['mission_id']}/bundle", headers={"Accept": "application/zip"}
        )
        log = client.get(f"/v1/missions/{created['mission_id']}/events?after=1").json()
        health = httpx2.get(f"{server.url}/healthz", trust_env=False)
        assert client.post("/v1/missions", content=b" " * (3 << 20)).status_code == 413
        assert client.post("/v1/missions", content=iter([b" " * (3 << 20)])).status_code == 413

    canonical = json.dumps(spec, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert created["spec_sha256"] == hashlib.sha256(canonical.encode()).hexdigest()
    assert (mission["status"], mission["verdict"], mission["failure_code"]) == (
        "COMPLETED",
        "VERIFIED",
        None,
    )
    assert (
        mission["claims"][0].items()
        >= {"expected_value": "0.8", "value": 0.801, "passed": True}.items()
    )
    assert mission["tasks"][0]["attempts"][0]["attempt_id"] == created["attempt_id"]
    assert hashlib.sha256(bundle.content).hexdigest() == mission["bundle_sha256"]
    assert [event["number"] for event in log["events"]] == list(range(2, log["next_after"] + 1))
    assert health.status_code == 200


def test_papers_images_and_freezing_work_through_the_api(lab, token):
    draft = lab.draft(PRINT, claim={"expected_value": "0.80"})

    def settled(answer):
        while answer.status_code == 202:
            answer = client.get(answer.json()["url"] + "?wait=60")
        return answer

    with running_server(lab.folder) as server, server.client(token) as client:
        uploaded = client.post("/v1/papers?wait=0", files={"file": ("p.txt", b"It is 0.80.")})
        paper = settled(uploaded).json()
        image = settled(client.post("/v1/images", json={"base": lab.image.digest})).json()
        draft["paper"] = {"sha256": paper["sha256"]}
        assert "forge freeze" in client.post("/v1/missions", json={"spec": draft}).json()["detail"]
        body = json.dumps({"spec": draft}).replace('"0.80"', "0.80")
        frozen = settled(
            client.post(
                "/v1/specs/freeze", content=body, headers={"Content-Type": "application/json"}
            )
        ).json()
        mission = ended(
            client, client.post("/v1/missions", json={"spec": frozen}).json()["mission_id"]
        )
        outside = settled(client.post("/v1/papers", json={"path": "../paper.txt"}))
        private = settled(client.post("/v1/papers", json={"url": f"{server.url}/healthz"}))

    assert image == {"image_digest": lab.image.digest}
    assert frozen["claims"][0]["expected_value"] == "0.80"
    assert (mission["verdict"], mission["claims"][0]["paper_quote"]["page"]) == ("VERIFIED", 1)
    assert (outside.status_code, private.status_code) == (422, 422)
    assert "FORGE_REPO_ROOTS" in outside.json()["detail"]


@pytest.mark.parametrize("backend", ["bubblewrap", "docker"])
def test_a_killed_server_finishes_its_mission_after_a_restart(lab, token, backend):
    pause = f"2.86{len(backend)}"  # names the process
    argv = ["sh", "-c", f"sleep {pause}; python main.py"]
    spec = lab.frozen(PRINT, execution={"run_argv": argv})
    with (
        running_server(lab.folder, FORGE_SANDBOX=backend) as server,
        server.client(token) as client,
    ):
        mission_id = client.post("/v1/missions", json={"spec": spec}).json()["mission_id"]
        eventually(lambda: processes_with(pause))
        server.process.kill()
    with (
        running_server(lab.folder, FORGE_SANDBOX=backend) as server,
        server.client(token) as client,
    ):
        assert ended(client, mission_id)["verdict"] == "VERIFIED"
        eventually(lambda: not sandbox.broker().status()["jobs"])
    assert Attempt.objects.get().lease_epoch == 2
    assert Operation.objects.get(kind="SANDBOX_RUN").result["sandbox"]["backend"] == backend


def test_the_page_follows_a_mission_to_its_verdict(lab):
    code = f"import time; print('<b>half</b> way'); time.sleep(1); {PRINT}"
    attempt = lab.submit(lab.draft(code, title="<i>Wages</i>"))
    Attempt.objects.update(due_at=timezone.now() + timedelta(seconds=4))
    address = attempt.task.mission.get_absolute_url()
    with running_server(lab.folder) as server, chromium() as browser:
        page = browser.new_page()
        page.goto(server.url + address)
        expect(page.locator("main")).to_contain_text("forge login-link")
        page.goto(forge("login-link").stdout.strip())
        page.get_by_text("<i>Wages</i>").click()
        expect(page.locator("#log")).to_contain_text("<b>half</b> way")
        expect(page.get_by_role("status")).to_contain_text("VERIFIED")
        assert page.title().startswith("VERIFIED")

        cookie = "; ".join(f"{c['name']}={c['value']}" for c in page.context.cookies())
        socket = f"{server.url.replace('http', 'ws')}/ws/logs/{attempt.task.mission_id}?after=2"
        with connect(socket, origin=server.url, additional_headers={"Cookie": cookie}) as ours:
            assert json.loads(ours.recv())[0]["number"] == 3
        for origin, cookies in ((server.url, ""), ("http://127.0.0.1:1", cookie)):
            with pytest.raises(InvalidStatus):
                connect(socket, origin=origin, additional_headers={"Cookie": cookies})


def test_signing_out_ends_an_open_socket(transactional_db, tmp_path):
    run_id = uuid.uuid4()
    events.append(run_id, Said(text="before"))
    with running_server(tmp_path) as server:
        cookie = httpx2.get(server.sign_in, trust_env=False).cookies["forge_session"]
        address = f"{server.url.replace('http', 'ws')}/ws/logs/{run_id}"
        headers = {"Cookie": f"forge_session={cookie}"}
        with connect(address, origin=server.url, additional_headers=headers) as socket:
            assert "before" in socket.recv(30)
            Session.objects.all().delete()
            events.append(run_id, Said(text="after"))
            with pytest.raises(ConnectionClosed):
                socket.recv(30)

"""Against a real `forge serve`."""

import json
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from django.utils import timezone

from evidence import store
from forge_site import accounts
from forge_site.access import throttles
from forge_site.access.models import Token
from missions.models import Attempt, Mission
from tests.access.conftest import person
from tests.missions.lab import forge
from tests.pages.cases import PRINT
from tests.server import running_server

CLIENTS = 50  # about twice the connections in PostgreSQL's pool


def sent(server, token, method, address, body=None, source="127.0.0.1", **headers):
    """The connection, on which the answer has not been read yet."""
    connection = HTTPConnection(urlsplit(server.url).netloc, source_address=(source, 0))
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    usual = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    connection.request(method, address, body and json.dumps(body), usual | headers)
    return connection


def call(*arguments, **options):
    with ExitStack() as stack:
        stack.callback((connection := sent(*arguments, **options)).close)
        answer = connection.getresponse()
        answer.text = answer.read().decode(errors="replace")
        return answer


def test_fifty_clients_are_served_beside_fifty_long_polls_and_stalled_downloads(lab, token):
    draft = lab.draft(PRINT)
    spec, held = json.loads(lab.freeze(draft).frozen_spec), lab.submit(draft).task.mission
    Attempt.objects.update(due_at=timezone.now() + timedelta(days=1))
    large = lab.submit(draft).task.mission
    Attempt.objects.filter(task__mission=large).update(status="SUCCEEDED")
    bundle = store.put_bytes(bytes(12 << 20)).sha256
    Mission.objects.filter(pk=large.pk).update(status="COMPLETED", bundle_sha256=bundle)

    def client(number):
        key = {"Idempotency_Key": f"key {number % 2}"}
        created = call(server, token, "POST", "/v1/missions", {"spec": spec}, **key)
        assert created.status == 200, created.text
        mission = f"/v1/missions/{json.loads(created.text)['mission_id']}"
        ended = call(server, token, "GET", f"{mission}?wait=200")
        others = ("/v1/missions", f"{mission}/events", f"{mission}/bundle")
        statuses = [call(server, token, "GET", address).status for address in others]
        return json.loads(ended.text).get("verdict"), *statuses

    with running_server(lab.folder) as server, ExitStack() as stack:
        polls = []
        for _ in range(CLIENTS):
            polls.append(sent(server, token, "GET", f"/v1/missions/{held.pk}?wait=300"))
            stack.callback(polls[-1].close)
        for _ in range(CLIENTS // 2 + 1):
            download = sent(server, token, "GET", f"/v1/missions/{large.pk}/bundle")
            download.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            stack.callback(download.close)
            assert stack.enter_context(download.getresponse()).status == 200
        with ThreadPoolExecutor(CLIENTS) as pool:
            outcomes = Counter(pool.map(client, range(CLIENTS)))
        assert call(server, token, "POST", f"/v1/missions/{held.pk}/cancel").status == 202
        woken = Counter(json.load(poll.getresponse()).get("status") for poll in polls)

    assert outcomes == {("VERIFIED", 200, 200, 200): CLIENTS}
    assert woken == {"CANCELLED": CLIENTS}
    assert Mission.objects.count() == 4, "one for each key"


@pytest.mark.once
def test_behind_tls_only_the_proxy_is_believed(transactional_db, tmp_path, token):
    public = {"FORGE_PUBLIC_URL": "https://forge.example"}
    checked = forge("check", "--deploy", **public)
    assert (checked.stdout + checked.stderr).endswith("no issues (0 silenced).\n")
    viewer = accounts.issue(person("viewer"), Token.Kind.API)

    def get(address, **options):
        return call(server, "wrong", "GET", address, **options)

    def throttled(address, limit, forwarded, **options):
        tries = range(2 * limit + 1)  # The window may end meanwhile.
        answers = (get(address, X_Forwarded_For=forwarded % n, **options) for n in tries)
        return any(answer.status == 429 for answer in answers)

    with running_server(tmp_path, **public) as server:
        assert "database" in json.loads(get("/healthz").text)
        plain = get("/sign-in/", X_Forwarded_Host="elsewhere.example")
        assert (plain.status, plain.headers["Location"]) == (301, "https://forge.example/sign-in/")
        proxied = get("/sign-in/", X_Forwarded_Proto="https")
        assert "Secure" in proxied.headers["Set-Cookie"]
        assert "max-age" in proxied.headers["Strict-Transport-Security"]
        forged = get("/sign-in/", source="127.0.0.2", X_Forwarded_Proto="https")
        assert (forged.status, "FORGE_TRUSTED_PROXIES" in forged.text) == (403, True)

        links, https = ("/sign-in/x", throttles.BAD_LINKS_A_QUARTER), {"X_Forwarded_Proto": "https"}
        assert not throttled(*links, "192.0.2.%d", **https)
        assert throttled(*links, "192.0.2.%d, 198.51.100.1", **https)
        assert throttled(
            "/metrics", throttles.BAD_TOKENS_A_MINUTE, "192.0.2.%d", source="127.0.0.2"
        )

        assert get("/v1/missions?a=b", Content_Type="text/plain; charset=hex").status == 422
        upload = {"Content_Type": "multipart/form-data", "Content_Length": str(1 << 30)}
        for secret, address, status in [(viewer, "/v1/images", 403), (token, "/v1/papers", 413)]:
            assert call(server, secret, "POST", address, **upload).status == status

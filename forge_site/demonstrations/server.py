"""A `forge serve` of our own for the length of a demonstration, and a client for its API."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from evidence.errors import Unavailable
from evidence.owner import owner
from forge_site import accounts
from forge_site.models import Token
from missions.models import SETTLED

WAIT_SECONDS = 300


@dataclass(frozen=True)
class Api:
    host: str
    token: str

    def send(self, path: str, body: object = None) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        try:
            with closing(HTTPConnection(self.host, timeout=WAIT_SECONDS + 30)) as connection:
                connection.request(method, path, data, headers)
                response = connection.getresponse()
                return response.status, response.read()
        except OSError as error:
            raise Unavailable(f"The demonstration's server did not answer: {error}") from None

    def call(self, path: str, body: object = None) -> Any:
        """Follows long work to its end."""
        status, data = self.send(path, body)
        while status == 202:
            status, data = self.send(f"{json.loads(data)['url']}?wait={WAIT_SECONDS}")
        if status != 200:
            raise Unavailable(f"{path} answered {status}: {data.decode()[:1000]}")
        return json.loads(data)

    def settled(self, mission_id: str) -> dict[str, Any]:
        mission = self.call(f"/v1/missions/{mission_id}?wait={WAIT_SECONDS}")
        if mission["status"] not in SETTLED:
            raise Unavailable(
                f"Mission {mission_id} is {mission['status']} after {WAIT_SECONDS} s."
            )
        return mission


@contextmanager
def serving(root: Path) -> Iterator[Api]:
    """`root` is the one folder that the server may read."""
    # No model writes the patch, and the bot stays with the server that may be running already.
    own = {"FORGE_REPO_ROOTS": str(root), "FORGE_PATCH_ENGINE": "", "TELEGRAM_BOT_TOKEN": ""}
    program = [sys.executable, "-P", "-c", "from forge_site.entry import main; main()"]
    with ExitStack() as stack:
        stack.enter_context(_keeping_the_address())
        errors = stack.enter_context(tempfile.TemporaryFile("w+"))
        server = stack.enter_context(
            subprocess.Popen(
                [*program, "serve", "--port", "0", "--json"],
                env=os.environ | own,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        )
        stack.callback(server.terminate)
        printed = "".join(takewhile(lambda line: line != "}\n", server.stdout or ()))
        if '"url"' not in printed:
            errors.seek(0)
            raise Unavailable(f"The demonstration's server did not start: {errors.read()[-1000:]}")
        name = f"forge demo --all, {time.time_ns()}"
        token = accounts.issue(owner(), Token.Kind.API, name)
        stack.callback(Token.objects.filter(name=name).delete)
        yield Api(urlsplit(json.loads(printed + "}")["url"]).netloc, token)


@contextmanager
def _keeping_the_address() -> Iterator[None]:
    """Sign-in links must go on pointing at the user's own server."""
    file = accounts.ADDRESS_FILE
    before = file.read_text() if file.exists() else None
    try:
        yield
    finally:
        if before is None:
            file.unlink(missing_ok=True)
        else:
            file.write_text(before)

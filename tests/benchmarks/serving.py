"""Forge behind its API and pages, and Docker's own command beside it."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import httpx2
import psutil

from missions import sandbox
from tests.benchmarks.measuring import run, side_by_side
from tests.benchmarks.table import Row
from tests.missions.lab import FORGE
from tests.server import Server, running_server

EMPTY = ["python", "-c", "print('accuracy:', 4 / 5)"]


@dataclass
class Served:
    server: Server
    api: httpx2.Client
    pages: httpx2.Client

    @property
    def process(self):
        return psutil.Process(self.server.process.pid)

    def verify(self, *specs):
        """Submits them all, then waits for each verdict. Returns the last mission's id."""
        made = [self.api.post("/v1/missions", json={"spec": spec}).json() for spec in specs]
        for mission in made:
            answer = self.api.get(f"/v1/missions/{mission['mission_id']}?wait=300").json()
            assert answer["verdict"] == "VERIFIED", answer
        return answer["mission_id"]

    def prepare(self, path, **body):
        answer = self.api.post(f"{path}?wait=300", **body)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def post_form(self, path, **body):
        self.pages.get(path)
        token = next(c.value for c in self.pages.cookies.jar if "csrf" in c.name)
        answer = self.pages.post(path, headers={"X-CSRFToken": token}, **body)
        assert not answer.is_error, answer.text
        return answer

    def get(self, work, path, rounds=5):
        client = self.api if path.startswith(("/v1/", "/api/", "/metrics")) else self.pages
        (seconds,) = side_by_side(lambda: client.get(path).raise_for_status(), rounds=rounds)
        return Row(work, seconds)


@contextmanager
def served(folder, backend="bubblewrap", **env):
    sandbox.broker().stop()  # so that the broker is the server's child, and is measured with it
    with (
        running_server(folder, FORGE_SANDBOX=backend, **env) as server,
        server.client(run(FORGE, "token").strip()) as api,
        httpx2.Client(base_url=server.url, trust_env=False, timeout=300) as pages,
    ):
        api.timeout = 400
        pages.get(run(FORGE, "login-link").strip().split("/", 3)[3])
        yield Served(server, api, pages)


@contextmanager
def docker_run(lab):
    """Yields `docker run` of the empty experiment, in the lab's image by way of an export."""
    name, folder = f"forge-benchmark-{os.getpid()}", lab.folder
    run(FORGE, "export", lab.run(execution={"run_argv": EMPTY}).pk, folder / "image.zip")
    run(sys.executable, "-m", "zipfile", "-e", folder / "image.zip", folder / "unzipped")
    run("tar", "-C", folder / "unzipped/image", "-cf", folder / "image.tar", ".")
    run("docker", "tag", run("docker", "load", "-qi", folder / "image.tar").split()[-1], name)
    try:
        yield lambda: run("docker", "run", "--rm", "--network", "none", name, *EMPTY)
    finally:
        subprocess.run(["docker", "rmi", "--no-prune", name], capture_output=True)

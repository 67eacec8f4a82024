"""A real `forge serve`, as its own process, on the test's data folder."""

import json
import os
import subprocess
from contextlib import contextmanager

import httpx2

from forge_site import accounts
from tests.missions.lab import FORGE


class Server:
    def __init__(self, folder, **env):
        self.process = subprocess.Popen(
            [FORGE, "serve", "--port", "0", "--json"],
            cwd=folder,
            env=os.environ | env,
            stdout=subprocess.PIPE,
            text=True,
        )
        try:
            announced = json.loads("".join(self.process.stdout.readline() for _ in range(4)))
        except BaseException:
            self.process.kill()
            raise
        self.url = announced["url"]
        self.sign_in = announced["sign_in"] or accounts.sign_in_link()  # A team's prints none.

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx2.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=30)


@contextmanager
def running_server(folder, **env):
    server = Server(folder, **env)
    try:
        yield server
    finally:
        server.stop()

"""A whole installation in processes of its own, reached as its users and operators reach it."""

import io
import json
import os
import signal
import subprocess
import sys
import tarfile
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx2
import psutil

from tests.images import base_image
from tests.missions.lab import FORGE, PAPER, commit, eventually
from tests.team import services

ROOT = Path(__file__).parents[2]
# A signal ends its wait early. The last line differs on every execution.
EXPERIMENT = """\
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
print("waiting", flush=True)
signal.sigtimedwait([signal.SIGUSR1], float(sys.argv[2]))
if sys.argv[1] == "crash":
    import missing
print("accuracy:", int(sys.argv[1]) / 5)
print(os.urandom(8).hex())
"""


class Process:
    """What a service manager would keep running."""

    def __init__(self, command, env, folder, log):
        self.command, self.env, self.folder, self.log = command, env, folder, log
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.offset = log.tell()
            self.running = subprocess.Popen(
                list(map(str, self.command)), env=self.env, cwd=self.folder, stdout=log, stderr=log
            )

    def has_said(self, text):
        return text.encode() in self.log.read_bytes()[self.offset :]

    def ready(self, *, supervised=False):
        def said():
            assert supervised or self.running.poll() is None, self.log.read_text()[-3000:]
            return self.has_said("Working as") or self.has_said("Serving")

        eventually(said, 180)
        return self

    def send(self, number):
        self.running.send_signal(number)

    def kill(self):
        self.running.kill()
        self.running.wait()

    def revive(self):
        if self.running.poll() is not None:
            self.start()


class Host:
    """A data folder, and the processes that use it."""

    def __init__(self, cluster, name, folder=None):
        self.cluster, self.name = cluster, name
        self.folder = folder or cluster.folder / name
        self.home = self.folder / "home"
        self.home.mkdir(parents=True)
        self.env = cluster.env | {"FORGE_HOME": str(self.home)}
        self.broker_folder = self.home / "broker"

    def start(self, name, *command, **env):
        log = self.cluster.folder / f"{self.name}-{name}.log"
        process = Process(command, self.env | env, self.folder, log)
        self.cluster.callback(process.kill)
        return process

    def start_broker(self):
        self.broker_folder, socket = self.folder / "broker", self.folder / "broker.sock"
        self.env["FORGE_BROKER_SOCKET"] = str(socket)
        options = ["--socket", socket, "--backend", self.env["FORGE_SANDBOX"]]
        command = [sys.executable, "-m", "broker.service", self.broker_folder, *options]
        self.broker = self.start("broker", *command)
        return self

    def start_worker(self, name="worker", **env):
        return self.start(name, FORGE, "worker", **env)

    def forge(self, *arguments, check=True, **env):
        command = [FORGE, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env | env, cwd=self.folder, capture_output=True, text=True
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def results(self):
        """What its broker holds on disk."""
        for path in self.broker_folder.glob("results/*/result"):
            with suppress(OSError, ValueError):
                yield json.loads(path.read_bytes())

    def leftovers(self):
        return [*self.broker_folder.glob("work/*"), *self.broker_folder.glob("results/*")]


class Cluster(ExitStack):
    """`front` takes submissions. On the team profile it has neither workers nor a broker."""

    def __init__(self, folder, *, team, front_folder=None, durable=False, **env):
        super().__init__()
        self.folder, self.team, self.mark = folder, team, uuid.uuid4().hex
        self.env = os.environ | {"DATABASE_URL": "", "REDIS_URL": "", "FORGE_LOG_LEVEL": "INFO"}
        self.env |= {"PYTHONPATH": str(ROOT), "FORGE_LOG_FORMAT": "json"} | env
        try:
            self._build(front_folder, durable)
        except BaseException:
            self.close()
            raise

    def _build(self, front_folder, durable):
        if self.team:
            self.postgres = self.enter_context(services.Postgres(durable=durable))
            self.redis = self.enter_context(services.Redis())
            self.s3 = self.enter_context(services.S3())
            self.env |= {"DATABASE_URL": self.postgres.create("forge"), "REDIS_URL": self.redis.url}
            self.env |= self.s3.env
        self.front = Host(self, "front", front_folder)
        self.token = self.front.forge("token").stdout.strip()
        self.env["FORGE_SIGNING_KEY_FILE"] = str(self.front.home / "signing-key.pem")
        port = services.free_port()
        serve = ["serve", "--port", port, *["--no-workers"] * self.team]
        self.web = self.front.start("web", FORGE, *serve)
        self.url = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {self.token}"}
        self.client = self.enter_context(
            httpx2.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)
        )
        self._freeze()
        self.web.ready()

    def _freeze(self):
        folder = self.front.folder
        _save_base(folder / "base.tar")
        added = self.front.forge("image", "add", "base.tar", "--json").stdout
        (folder / "base.tar").unlink()
        commit(folder / "repo", {"main.py": EXPERIMENT, "missing.txt": "It was never committed."})
        (folder / "paper.txt").write_text(PAPER)
        read = {"stream": "stdout", "pattern": r"accuracy: (\S+)"}
        draft = {
            "schema_version": 2,
            "paper": {"path": "paper.txt"},
            "repository": {"url_or_path": "repo"},
            "execution": {"image_digest": json.loads(added)["image_digest"], "run_argv": ["true"]},
            "claims": [{"name": "accuracy", "read": read, "expected_value": "0.8"}],
        }
        (folder / "draft.json").write_text(json.dumps(draft))
        self.frozen = json.loads(self.front.forge("freeze", "draft.json", "--json").stdout)

    def spec(self, fifths=4, seconds=0, execution=None, **fields):
        """4 is the paper's result, and "crash" fails."""
        argv = ["python", "main.py", str(fifths), str(seconds), self.mark]
        small = {"resources": {"cpus": 1, "memory_mb": 256}}
        execution = self.frozen["execution"] | small | {"run_argv": argv} | (execution or {})
        return self.frozen | {"execution": execution} | fields

    def call(self, method, path, body=None, seconds=240):
        """As a careful client would: again, under the same key, until it is answered."""
        key = {"Idempotency-Key": uuid.uuid4().hex}
        deadline = time.monotonic() + seconds
        while True:
            with suppress(httpx2.TransportError):
                answer = self.client.request(method, path, json=body, headers=key)
                if answer.is_success:
                    return answer
                again = answer.status_code == 503 or "Retry-After" in answer.headers
                assert again, f"{method} {path}: {answer.status_code} {answer.text}"
            assert time.monotonic() < deadline, f"{method} {path} was never answered"
            time.sleep(0.2)

    def get(self, path):
        return self.call("GET", path).json()

    def submit(self, *arguments, **options):
        spec = self.spec(*arguments, **options)
        return self.call("POST", "/v1/missions", {"spec": spec}).json()["mission_id"]

    def settled(self, mission_id, seconds=240):
        def look():
            mission = self.get(f"/v1/missions/{mission_id}?wait=5")
            still = mission["status"] in ("READY", "RUNNING", "VERIFYING", "CANCELLING")
            return None if still else mission

        return eventually(look, seconds)

    def events(self, mission_id, kind):
        found = self.get(f"/v1/missions/{mission_id}/events")["events"]
        return [event["data"] for event in found if event["kind"] == kind]

    def sandboxes(self):
        return [
            p for p in psutil.process_iter(["cmdline"]) if self.mark in (p.info["cmdline"] or [])
        ]


def kill_child_broker(host):
    """The embedded profile's, which is the one process with its folder on its command line."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        if words and words[0] != "/bin/sh" and str(host.broker_folder) in words:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)


def _save_base(path):
    """The tests' base image, as `docker save` would write it."""
    digest, blobs = base_image()
    config = digest.removeprefix("sha256:")
    layers = json.loads(blobs[config].read_bytes())["rootfs"]["diff_ids"]
    layers = [name.removeprefix("sha256:") for name in layers]
    manifest = json.dumps([{"Config": config, "Layers": layers}]).encode()
    with tarfile.open(path, "w") as archive:
        entry = tarfile.TarInfo("manifest.json")
        entry.size = len(manifest)
        archive.addfile(entry, io.BytesIO(manifest))
        for name in (config, *layers):
            archive.add(blobs[name], name)

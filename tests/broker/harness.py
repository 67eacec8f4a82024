"""A real client and daemon on a folder of their own, run by root or by an ordinary user."""

import atexit
import hashlib
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import uuid
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import docker
import psutil

import broker
from broker import machine
from broker.backends import owner_of
from broker.client import Broker
from tests.images import base_image

ORDINARY_UID = 4242
LIMITS = {
    "timeout_seconds": 60,
    "cpus": 1,
    "memory_mb": 512,
    "disk_mb": 512,
    "processes": 64,
    "gpus": 0,
    "log_bytes": 1 << 20,
    "output_bytes": 1 << 20,
}

# Unpacking the base image is most of what a new folder costs, so a test hands its copy on.
_SPARE_IMAGES = Path(tempfile.mkdtemp(prefix="forge-broker-"))
atexit.register(shutil.rmtree, _SPARE_IMAGES)


def hand_on(image):
    image.rename(Path(tempfile.mkdtemp(dir=_SPARE_IMAGES), image.name))


class _Client(Broker):
    def __init__(self, folder, backend, python):
        super().__init__(folder, backend)
        self._python = python

    def _spawn(self, descriptors):
        with mock.patch("broker.client.sys", SimpleNamespace(executable=self._python)):
            super()._spawn(descriptors)


def _python_of_an_ordinary_user(home):
    """Python may lie in a private folder; a mount namespace shows it to the user."""
    needed = {Path(p).resolve() for p in (sys.base_prefix, sys.prefix, broker.__path__[0])}
    private = {p for path in needed for p in path.parents if not p.stat().st_mode & 0o001}
    command = ["bwrap", "--dev-bind", "/", "/"]
    for folder in sorted(private):
        command += ["--tmpfs", folder]
    for path in sorted(needed):
        command += ["--dir", path, "--ro-bind", path, path]
    engine = Path("/var/run/docker.sock")
    docker_group = engine.stat().st_gid if engine.exists() else ORDINARY_UID
    command += ["--setenv", "HOME", home, "setpriv", f"--groups={docker_group}"]
    command += [f"--reuid={ORDINARY_UID}", f"--regid={ORDINARY_UID}", sys.executable]
    script = home / "python"
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    return str(script)


class Sandbox:
    def __init__(self, backend, user):
        self.backend = backend
        self.home = Path(tempfile.mkdtemp(prefix="forge-broker-")).resolve()
        # Longer than a socket's address may be, and awkward for shells and mount options.
        self.folder = self.home / ("a long, odd: name " * 6) / "broker"
        (self.folder / "images").mkdir(parents=True)
        (self.folder / "boot").write_text(machine.boot())
        self.python, self.uid = sys.executable, os.getuid() or 65534
        if user == "user" and os.getuid() == 0:
            self.python, self.uid = _python_of_an_ordinary_user(self.home), ORDINARY_UID
            (self.folder / "lock").touch()
            for path in (self.home, *self.home.rglob("*")):
                os.chown(path, ORDINARY_UID, ORDINARY_UID)
        self.image, files = base_image()
        self.blobs, self.asked = dict(files), []
        self.client = self.another_client()
        self._unpacked = f"{self.image.removeprefix('sha256:')}-{self.uid}-*"
        spare = next(_SPARE_IMAGES.glob(f"*/{self._unpacked}"), None)
        if spare and backend == "bubblewrap":
            spare.rename(self.folder / "images" / spare.name)

    def another_client(self, backend=None):
        return _Client(self.folder, backend or self.backend, self.python)

    def destroy(self):
        self.client.stop()
        owner = owner_of(self.folder)
        for image in self.folder.glob(f"images/{self._unpacked}"):
            hand_on(image)
        shutil.rmtree(self.home)
        if self.backend == "bubblewrap":
            return
        with docker.APIClient() as engine:
            for image in engine.images(f"research-forge-sandbox:*-{owner}"):
                for tag in image["RepoTags"]:
                    # The base image stays loaded for the next broker, under one spare tag.
                    if tag.endswith(owner):
                        if self.image.removeprefix("sha256:") in tag:
                            engine.tag(tag, *tag.replace(owner, "tests").split(":"))
                        engine.remove_image(tag)

    def put(self, content):
        sha256 = hashlib.sha256(content).hexdigest()
        self.blobs[sha256] = content
        return sha256

    def open_blob(self, sha256):
        self.asked.append(sha256)
        blob = self.blobs[sha256]
        return io.BytesIO(blob) if isinstance(blob, bytes) else blob.open("rb")

    def job(self, run, setup=None, **fields):
        """A command is an argv, or a bash script. A field may also be a limit."""
        limits = {name: fields.pop(name, value) for name, value in LIMITS.items()}
        return {
            "key": uuid.uuid4().hex,
            "image_digest": self.image,
            "source": None,
            "inputs": [],
            "setup_argv": _argv(setup) if setup else [],
            "run_argv": _argv(run),
            "working_directory": ".",
            "env": {},
            "outputs": [],
            "blank_notebooks": False,
            "keep": None,
            "limits": limits,
        } | fields

    def start(self, run, **fields):
        job = self.job(run, **fields)
        self.client.start(job, self.open_blob)
        return job["key"]

    def start_until_it_prints(self, run, **fields):
        key = self.start(run, **fields)
        next(progress for progress in self.client.watch(key) if "text" in progress)
        return key

    def run(self, run, **fields):
        return self.finish(self.start(run, **fields))

    def finish(self, key):
        """The result, with the logs as text and the files' contents by path."""
        result = self.client.result(key)

        def read(file):
            return b"".join(self.client.read(key, file["sha256"]))

        step = result["run"] or result["setup"]
        logs = {s: read(step[s]).decode() if step else None for s in ("stdout", "stderr")}
        files = {
            file["path"]: file["problem"] or read(file)
            for file in result["outputs"] + result["kept"]
        }
        self.client.acknowledge(key)
        return SimpleNamespace(**result, **logs, files=files)

    def output_of(self, run, **fields):
        result = self.run(run, **fields)
        assert result.run, result
        assert result.run["exit_code"] == 0, (result.run["stopped_by"], result.stderr)
        return result.stdout

    def source(self, repository, *submodules):
        """A pack of each repository's HEAD, without its history."""
        heads = [git(folder, "rev-parse", "HEAD") for folder in (repository, *submodules)]
        others = ":".join(str(folder / ".git/objects") for folder in submodules)
        env = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": others}
        names = git(repository, "rev-list", "--objects", "--no-walk", *heads, env=env)
        pack = subprocess.run(
            ["git", "-C", repository, "pack-objects", "--stdout", "--window=0", "-q"],
            input=f"{names}\n".encode(),
            env=_GIT_ENV | env,
            capture_output=True,
            check=True,
        ).stdout
        return {"pack_sha256": self.put(pack), "commit_sha": heads[0]}

    def phases(self):
        return {job["key"]: job["phase"] for job in self.client.status()["jobs"]}

    def derived_image(self, *layers, on_base=True, **settings):
        config = json.loads(self.blobs[self.image.removeprefix("sha256:")].read_bytes())
        below = config["rootfs"]["diff_ids"] if on_base else []
        config["rootfs"]["diff_ids"] = below + [f"sha256:{self.put(tar)}" for tar in layers]
        config["config"] |= settings
        return f"sha256:{self.put(json.dumps(config).encode())}"

    def daemon(self):
        for process in psutil.process_iter(["cmdline", "name"]):
            words = process.info["cmdline"] or []
            if str(self.folder) in words and words[1:2] == ["-P"]:
                return process
        return None


def _argv(command):
    return ["bash", "-c", command] if isinstance(command, str) else command


def python(code):
    return ["python", "-c", code]


_GIT_ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, text=None, env=None):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.run(
        ["git", "-C", folder, *identity, *arguments],
        input=text,
        env=_GIT_ENV | (env or {}),
        capture_output=True,
        check=True,
        text=True,
    ).stdout.strip()


def repository(folder, files):
    """A commit, with a parent, of text files; a Path makes a link, and `#!` an executable."""
    folder.mkdir(exist_ok=True)
    git(folder, "init", "-q")
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/attributes").write_text("* -text -eol -ident -working-tree-encoding\n")
    git(folder, "commit", "--allow-empty", "-m", "Parent")
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        else:
            path.write_bytes(content.encode())
            path.chmod(0o755 if content.startswith("#!") else 0o644)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "The experiment")
    return folder


def layer(*members):
    """Each member is a name, then a file's bytes or a dict of tar header fields."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in members:
            fields = content if isinstance(content, dict) else {"content": content}
            header, data = tarfile.TarInfo(name), fields.get("content", b"")
            header.size = len(data)
            for field in fields.keys() - {"content"}:
                setattr(header, field, fields[field])
            tar.addfile(header, io.BytesIO(data))
    return archive.getvalue()


def symlink(target):
    return {"type": tarfile.SYMTYPE, "linkname": str(target)}


def marker():
    """An argument for `sleep` by which its process can be told from all others."""
    return f"600.{uuid.uuid4().int % 10**9}"


def sleepers(mark):
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if process.info["cmdline"] == ["sleep", mark]]


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
    return value

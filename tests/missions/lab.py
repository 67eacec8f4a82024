"""A small paper, repository and spec, made in a line or two."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

from missions import drafts, submission
from missions.cli.driving import drive
from missions.models import Mission
from missions.reach import Reach, quiet
from tests.images import registered_base

FORGE = str(Path(sys.executable).with_name("forge"))
PAPER = "Our method reaches an accuracy of 0.8 and a wage gap of 15.65.\fTable 2 gives 0.920."
IN_JSON = {"file": "result.json", "json_pointer": "/accuracy"}
IN_STDOUT = {"stream": "stdout", "pattern": r"accuracy: (\S+)"}


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    command = ["git", "-C", folder, *identity, "-c", "protocol.file.allow=always", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder, files):
    folder.mkdir(exist_ok=True, parents=True)
    git(folder, "init", "-q", "-b", "main")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    git(folder, "add", "-A", "-f")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Work")
    return git(folder, "rev-parse", "HEAD")


def forge(*arguments, home=None, cwd=None, **env):
    """`home` is another installation, an embedded one unless `env` says otherwise."""
    environment = os.environ | env
    if home:
        environment |= {"DATABASE_URL": "", "REDIS_URL": ""} | env | {"FORGE_HOME": str(home)}
    command = [FORGE, *map(str, arguments)]
    return subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return answer


def processes_with(word):
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if word in (process.info["cmdline"] or [])]


class Lab:
    def __init__(self, folder):
        self.folder, self.repository = folder, folder / "repo"
        self.image = registered_base()
        (folder / "paper.txt").write_text(PAPER)

    def draft(self, code="", *, files=None, read=IN_STDOUT, claim=None, execution=None, **rest):
        commit(self.repository, {"main.py": code, **(files or {})})
        return {
            "schema_version": 2,
            "paper": {"path": "paper.txt"},
            "repository": {"url_or_path": "repo"},
            "execution": {
                "image_digest": self.image.digest,
                "run_argv": ["python", "main.py"],
                **(execution or {}),
            },
            "claims": [
                {"name": "accuracy", "read": read, "expected_value": "0.8", **(claim or {})}
            ],
            **rest,
        }

    def freeze(self, draft):
        return drafts.freeze(draft, Reach.terminal(self.folder), quiet)

    def frozen(self, *arguments, **options):
        return json.loads(self.freeze(self.draft(*arguments, **options)).frozen_spec)

    def submit(self, draft):
        return submission.submit(self.freeze(draft), json.dumps(draft), ring=False)

    def finish(self, attempt):
        drive(attempt.task.mission_id)
        return Mission.objects.get(pk=attempt.task.mission_id)

    def run(self, *arguments, **options):
        return self.finish(self.submit(self.draft(*arguments, **options)))

    def write(self, draft, name="spec.json"):
        (self.folder / name).write_text(json.dumps(draft))
        return self.folder / name

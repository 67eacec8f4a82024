"""Runs the programs in guest/ inside an image: in the sandbox, offline, like any experiment."""

import hashlib
import json
import uuid
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import IO

from broker.protocol import Job, Status
from evidence import store
from evidence.errors import BadInput
from missions import sandbox
from missions.environments import bytecode
from missions.environments.layers import MTIME
from missions.environments.pythons import GUEST, Python, minor_of
from missions.environments.targets import Target
from missions.jobs import transient
from missions.models import Image


class GuestFailed(BadInput):
    def __init__(self, image: Image, log: str) -> None:
        self.log = log
        # A package wrote this, and it is on its way to a terminal.
        lines = ("".join(filter(str.isprintable, line[:200])) for line in log.splitlines())
        self.tail = "\n".join([f"    {line}" for line in lines if line.strip()][-15:])
        super().__init__(f"The Python of {image.label} failed in the sandbox:\n{self.tail}")


class Workshop:
    """An image with a Python. What its jobs take and give lies in `folder`."""

    def __init__(self, image: Image, folder: Path) -> None:
        self._image, self._folder = image, folder

    @cached_property
    def python(self) -> Python:
        return Python(**json.loads(self.run("describe.py", []).read_bytes()))

    @cached_property
    def target(self) -> Target:
        python = self.python
        return Target(python.version, python.machine, python.libc, python.abiflags)

    def has_compiler(self) -> bool:
        try:
            self.job(["cc", "--version"], {}, None)
        except GuestFailed:
            return False
        return True

    def run(
        self,
        script: str,
        arguments: list[str],
        inputs: Mapping[str, Path | Iterable[bytes]] | None = None,
        output: str | None = None,
        flags: Iterable[str] = ("-B",),
    ) -> Path:
        """Gives the file named `output`, or else what the program printed."""
        argv = [f"python{minor_of(self._image.python_version)}", *flags, script, *arguments]
        return self.job(argv, {script: GUEST / script, **(inputs or {})}, output)

    def _file(self, content: Path | Iterable[bytes]) -> Path:
        if isinstance(content, Path):
            return content
        path = self._folder / uuid.uuid4().hex
        with path.open("wb") as stream:
            stream.writelines(content)
        return path

    def job(
        self, argv: list[str], inputs: Mapping[str, Path | Iterable[bytes]], output: str | None
    ) -> Path:
        paths = {name: self._file(content) for name, content in inputs.items()}
        hashes = {name: _sha256(path) for name, path in paths.items()}
        files = {hashes[name]: path for name, path in paths.items()}

        def open_blob(sha256: str) -> IO[bytes]:
            return files[sha256].open("rb") if sha256 in files else store.open_blob(sha256)

        key = f"image-{uuid.uuid4().hex}"
        with sandbox.reporting_faults() as broker, transient(key):
            job = _described(key, self._image, argv, hashes, output, broker.status())
            broker.start(job, open_blob)
            for _ in broker.watch(key):
                pass
            result = broker.result(key)
            step = result["run"]
            if not step:
                raise GuestFailed(self._image, f"{result['refused'] or result['stopped_by']}")
            wanted = result["outputs"][0]["sha256"] if output else step["stdout"]["sha256"]
            if step["exit_code"] == 0 and not step["stopped_by"] and wanted:
                return self._file(broker.read(key, wanted))
            streams = (broker.read(key, log["sha256"]) for log in (step["stdout"], step["stderr"]))
            log = b"\n".join(map(b"".join, streams)).decode(errors="replace")
            if step["stopped_by"]:
                log += f"\nStopped by the sandbox: {step['stopped_by']}"
            raise GuestFailed(self._image, log)


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _described(
    key: str,
    image: Image,
    argv: list[str],
    inputs: dict[str, str],
    output: str | None,
    machine: Status,
) -> Job:
    # A question to the image must not queue behind long experiments for want of a whole machine.
    cpus = min(machine["cpus"], 4) if output else 1
    return {
        "key": key,
        "image_digest": image.digest,
        "source": None,
        "inputs": [{"path": path, "sha256": sha256} for path, sha256 in inputs.items()],
        "setup_argv": [],
        "run_argv": argv,
        "working_directory": ".",
        # The fixed time makes a wheel the same each time that it is built.
        "env": bytecode.ENV | {"SOURCE_DATE_EPOCH": str(MTIME)},
        "outputs": [output] if output else [],
        "blank_notebooks": False,
        "keep": None,
        "limits": {
            "timeout_seconds": 3600,
            "cpus": cpus,
            "memory_mb": min(machine["memory_mb"], 4096 if output else 512),
            "disk_mb": 20_480,
            "processes": 512,
            "gpus": 0,
            "log_bytes": 32 << 20,
            "output_bytes": 4 << 30,
        },
    }

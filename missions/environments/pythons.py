"""Finds the Python interpreters of this machine."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_data_path

GUEST = Path(__file__).with_name("guest")


@dataclass(frozen=True)
class Python:
    """What guest/describe.py says of an interpreter, on this machine or in an image."""

    version: str
    implementation: str
    executable: str
    prefix: str
    stdlib: str
    include: str
    site: str
    abiflags: str
    machine: str
    libc: str

    @property
    def minor(self) -> str:
        return minor_of(self.version)


def minor_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def fits(version: str, asked: str) -> bool:
    return f"{version}.".startswith(f"{asked}.")


def host_env() -> dict[str, str]:
    """Cluster modules find their libraries through this variable. Nothing else is passed on."""
    return {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""), "PATH": os.defpath}


def describe(executable: Path) -> Python | None:
    argv = [str(executable), "-S", "-s", "-B", str(GUEST / "describe.py")]
    try:
        answer = subprocess.run(argv, env=host_env(), capture_output=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return None
    python = Python(**json.loads(answer.stdout))
    return python if python.implementation == "CPython" and "t" not in python.abiflags else None


def _executables() -> Iterator[tuple[str, Path]]:
    yield f"{sys.version_info.major}.{sys.version_info.minor}", Path(sys.executable).resolve()
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv") / "versions"
    uv = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or user_data_path("uv") / "python")
    folders = [
        *sorted(pyenv.glob("*/bin")),
        *sorted(uv.glob("*/bin")),
        *map(Path, os.get_exec_path()),
    ]
    for folder in folders:
        # A shim is a script that picks one of the interpreters listed already.
        if folder.is_absolute() and folder.name != "shims":
            for path in sorted(folder.glob("python[23].*")):
                if named := re.fullmatch(r"python(2\.7|3\.\d+)", path.name):
                    yield named[1], path.resolve()


def installed_minors() -> list[str]:
    return sorted({minor for minor, _ in _executables()}, key=numbers)


def find(asked: str) -> Python | None:
    """The newest patch release that fits; of equals, the one that runs Forge."""
    paths = dict.fromkeys(path for minor, path in _executables() if minor == minor_of(asked))
    found = [python for python in map(describe, paths) if python and fits(python.version, asked)]
    return max(found, key=lambda python: numbers(python.version), default=None)

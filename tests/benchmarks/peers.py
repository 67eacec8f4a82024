"""Other tools, each in a scratch environment outside the repository."""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin


def environment(name, *packages):
    """The `bin` folder of an environment with these packages, which later calls reuse."""
    key = hashlib.sha256(repr((sys.version, packages)).encode()).hexdigest()[:12]
    folder = Path(tempfile.gettempdir(), f"forge-peer-{os.getuid()}-{name}-{key}")
    with FileLock(f"{folder}.lock"):
        if not (folder / "complete").exists():
            _uv("venv", "--clear", "--python", sys.executable, folder)
            _uv("pip", "install", "--compile-bytecode", "--python", folder, *packages)
            (folder / "complete").touch()
    return folder / "bin"


def _uv(*arguments):
    # Outside the repository, so that this project's settings for uv do not apply.
    subprocess.run([find_uv_bin(), "--quiet", *arguments], check=True, cwd=tempfile.gettempdir())

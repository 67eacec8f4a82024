"""Secrets that an installation makes for itself on first use."""

import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def read_or_create(path: Path, make: Callable[[], bytes]) -> bytes:
    """Racing processes all end up with the first one's bytes, readable by the owner alone."""
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=path.parent) as scratch:
            scratch.write(make())
            scratch.flush()
            os.fsync(scratch.fileno())
            with suppress(FileExistsError):
                os.link(scratch.name, path)
    return path.read_bytes()

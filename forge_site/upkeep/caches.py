"""Bounds what this host keeps only for speed, and clears what killed processes left in scratch."""

import logging
import os
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from filelock import FileLock, Timeout

from evidence import store
from evidence.errors import Unavailable
from forge_site.upkeep import expiry
from missions import sandbox

# A mirror is read after its lock is let go, while its commit is packed.
IN_USE_SECONDS = 6 * 3600
SCRATCH_SECONDS = 24 * 3600
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trimmed:
    freed_bytes: int
    kept_bytes: int


@dataclass(frozen=True)
class _Entry:
    path: Path
    size: int
    touched: float  # the newest time of anything inside


def trim() -> None:
    """Each host's hourly chore."""
    downloads(settings.FORGE_CACHE_BYTES)
    scratch()
    expiry.expire()
    try:
        broker(settings.FORGE_CACHE_BYTES)
    except Unavailable as error:
        logger.info("The broker's cache was not trimmed: %s", error)


def downloads(max_bytes: int, *, dry_run: bool = False) -> Trimmed:
    """The entries of FORGE_HOME/cache/KIND/, least recently used first."""
    paths = (settings.FORGE_HOME / "cache").glob("*/*")
    entries = [_measured(path) for path in paths if path.suffix != ".lock"]
    kept = total = sum(entry.size for entry in entries)
    for entry in sorted(entries, key=lambda entry: entry.touched):
        if kept <= max_bytes:
            break
        with suppress(Timeout, FileNotFoundError), FileLock(f"{entry.path}.lock", timeout=0):
            if max(entry.touched, entry.path.lstat().st_mtime) < time.time() - IN_USE_SECONDS:
                kept -= entry.size
                if not dry_run:
                    # Renamed first: half a mirror, left by a crash, would pass for a whole one.
                    _remove(entry.path.rename(entry.path.with_name(uuid.uuid4().hex)))
    return Trimmed(total - kept, kept)


def scratch(*, dry_run: bool = False) -> Trimmed:
    folders = {settings.FORGE_SCRATCH, store.incoming_folder()}
    entries = [_measured(path) for folder in folders for path in folder.iterdir()]
    left = [entry for entry in entries if entry.touched < time.time() - SCRATCH_SECONDS]
    for entry in () if dry_run else left:
        _remove(entry.path)
    freed = sum(entry.size for entry in left)
    return Trimmed(freed, sum(entry.size for entry in entries) - freed)


def broker(max_bytes: int, *, dry_run: bool = False) -> Trimmed:
    with sandbox.reporting_faults() as client:
        answer = client.trim(max_bytes, dry_run)
    return Trimmed(answer["freed_bytes"], answer["kept_bytes"])


def _measured(path: Path) -> _Entry:
    size, touched = 0, 0.0
    inside = () if path.is_symlink() else os.walk(path)
    paths = (os.path.join(top, name) for top, *names in inside for each in names for name in each)
    for each in (str(path), *paths):
        with suppress(FileNotFoundError):
            status = os.lstat(each)
            size, touched = size + status.st_size, max(touched, status.st_mtime)
    return _Entry(path, size, touched or time.time())


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)

"""Copies the rows of one moment, every file that they name and the signing key to a folder."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.core.files.storage import FileSystemStorage, storages
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from filelock import FileLock, Timeout

from evidence import audit, store
from evidence.blobs import CHUNK, DamagedBlob
from evidence.bundle import signing
from evidence.errors import BadInput, Conflict, Unavailable
from evidence.locks import exclusive
from forge_site.status import pulse
from forge_site.upkeep import layout, tables
from missions.models import Mission
from studio.models import Run

SNAPSHOTS_KEPT = 7
_OF_THE_MOMENT = {"django_session", "missions_host"}
_LACKING = -1
_UNFINISHED, _LOCK = "unfinished", "forge-backup.lock"


@dataclass(frozen=True)
class Taken:
    snapshot: str
    rows: int
    files: int
    copied: int
    copied_bytes: int
    lacking: dict[str, str]  # hash -> the kind of its row; the store has it damaged or not at all


def back_up(root: Path, progress: Callable[[str], None], *, recheck: bool = False) -> Taken:
    try:
        with _claimed(root) as draft, exclusive(audit.DELETING, shared=True):
            progress("Copying the rows")
            manifest, named = _write_rows(draft)
            progress(f"Copying what is new of {len(named):,} files")
            held = set() if recheck else {path.name for path in root.glob(f"{layout.BLOBS}/*/*")}
            new = (sha256 for sha256 in named if sha256 not in held)
            copied, copied_bytes, lacking = 0, 0, {}
            for sha256, size in audit.in_parallel(partial(_copy, root), new):
                if size == _LACKING:
                    lacking[sha256] = named[sha256]
                elif size is not None:
                    copied, copied_bytes = copied + 1, copied_bytes + size
            snapshot = _publish(draft, root, manifest)
    except (OSError, OperationalError) as error:
        raise Unavailable(
            f"The backup to {root} failed: {error}. Any earlier one there is whole."
        ) from None
    rows = sum(table.rows for table in manifest.tables.values())
    return Taken(str(snapshot), rows, len(named), copied, copied_bytes, lacking)


@contextmanager
def _claimed(root: Path) -> Iterator[Path]:
    _check_target(root)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    root.chmod(0o700)
    lock = FileLock(root / _LOCK, timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise Conflict(f"Another backup to {root} is under way.") from None
    unfinished = root / _UNFINISHED
    try:
        shutil.rmtree(unfinished, ignore_errors=True)
        for folder in (root / layout.SNAPSHOTS, root / layout.BLOBS, unfinished):
            folder.mkdir(mode=0o700, exist_ok=True)
        yield Path(tempfile.mkdtemp(dir=unfinished))
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)
        lock.release()


def _check_target(root: Path) -> None:
    storage = storages["blobs"]
    cleared = [settings.FORGE_SCRATCH, *(settings.FORGE_HOME / n for n in ("cache", "broker"))]
    cleared += [Path(storage.location).resolve()] if isinstance(storage, FileSystemStorage) else []
    if any(map(root.is_relative_to, cleared)):
        raise BadInput(f"{root} is among Forge's own files. Name a folder on another disk.")
    if root.is_file():
        raise BadInput(f"{root} is a file. A backup is a folder.")
    inside = {path.name for path in root.glob("*")} - {"lost+found"}
    if inside and _LOCK not in inside and not layout.snapshots(root):
        raise BadInput(f"{root} holds other files. Name a new folder, or an earlier backup.")
    keys = [path.read_bytes().split() for path in root.glob(f"{layout.SNAPSHOTS}/*/{layout.KEY}")]
    if keys and _key().split() not in keys:
        raise Conflict(
            f"{root} holds the backup of an installation with another signing key. Check "
            "FORGE_HOME, or name a new folder."
        )


def _key() -> bytes:
    signing.private_key(settings.FORGE_HOME)  # makes it, or refuses a broken one
    return (settings.FORGE_HOME / signing.KEY_FILE).read_bytes()


def _write_rows(draft: Path) -> tuple[layout.Manifest, dict[str, str]]:
    with audit.snapshot():
        manifest = layout.Manifest(
            release=version("research-forge"),
            taken_at=timezone.now(),
            was_delivering="courier" in pulse.alive(),
            migrations=sorted(MigrationRecorder(connection).applied_migrations()),
            tables={
                name: tables.dump(model, layout.rows_path(draft, name))
                for model in apps.get_models(include_auto_created=True)
                if not model._meta.proxy and model._meta.managed
                if (name := model._meta.db_table) not in _OF_THE_MOMENT
            },
        )
        named = audit.referenced()
    (draft / layout.MANIFEST).write_text(manifest.model_dump_json(indent=1))
    (draft / layout.KEY).write_bytes(_key())
    with (draft / layout.BLOB_LIST).open("w") as listing:
        listing.writelines(f"{sha256}\n" for sha256 in named)
    layout.write_sums(draft)
    return manifest, named


def _copy(root: Path, sha256: str) -> int | None:
    """The bytes that were copied, or _LACKING; None if the backup has the file already."""
    target = layout.blob_path(root, sha256)
    if layout.sha256_of(target) == sha256:
        return None
    descriptor, part = tempfile.mkstemp(dir=root / _UNFINISHED)
    with open(descriptor, "wb") as file:
        try:
            with store.open_blob(sha256) as blob:
                shutil.copyfileobj(blob, file, CHUNK)
        except (DamagedBlob, OSError):
            if audit.intact(sha256):
                raise  # It can be read, so the fault is the target's.
            return _LACKING
        file.flush()
        os.fsync(descriptor)
        size = file.tell()
    target.parent.mkdir(mode=0o700, exist_ok=True)
    os.replace(part, target)
    return size


def _publish(draft: Path, root: Path, manifest: layout.Manifest) -> Path:
    for path in draft.iterdir():
        path.chmod(0o600)
    blobs = root / layout.BLOBS
    for path in (*blobs.iterdir(), blobs, *draft.iterdir(), draft, root):
        flush(path)
    earlier = layout.snapshots(root)
    number = int(earlier[-1].name.partition("-")[0]) + 1 if earlier else 1
    snapshot = root / layout.SNAPSHOTS / f"{number:06}-{manifest.taken_at:%Y%m%dT%H%M%S}Z"
    draft.rename(snapshot)
    flush(snapshot.parent)
    for old in earlier[: 1 - SNAPSHOTS_KEPT]:
        # Nightly backups of a database that was lost must not push out the last good one.
        if _work_in(old) <= _work_in(snapshot):
            old.rename(root / _UNFINISHED / old.name)
    return snapshot


def _work_in(snapshot: Path) -> int:
    try:
        found = json.loads((snapshot / layout.MANIFEST).read_bytes())["tables"]
        return sum(found[model._meta.db_table]["rows"] for model in (Mission, Run))
    except (FileNotFoundError, ValueError, LookupError):
        return 0


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

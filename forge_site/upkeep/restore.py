"""Fills an empty installation from a backup: first the files, then all rows in one transaction."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import DataError, IntegrityError, OperationalError

from evidence import audit, installation, store
from evidence.bundle import signing
from evidence.bundle.errors import Altered
from evidence.errors import BadInput, Conflict, Unavailable
from evidence.locks import exclusive
from evidence.private_files import read_or_create
from forge_site.database import ensure_migrated
from forge_site.status import pulse
from forge_site.upkeep import layout, resuming, schema, tables
from forge_site.upkeep.backup import flush
from missions.models import Host

Progress = Callable[[str], None]
_NAMED_AT_MOST = 20


@dataclass(frozen=True)
class Restored:
    snapshot: str
    taken_at: str
    rows: int
    files: int
    lacking: dict[str, str]  # hash -> "missing", "damaged" or "unreadable"
    altered_values: dict[str, int]  # by column
    withheld_messages: int
    earlier_key: str | None  # where the key that this installation had made now lies


@contextmanager
def _reporting_faults() -> Iterator[None]:
    try:
        yield
    except (OSError, OperationalError) as error:
        raise Unavailable(f"The restore failed: {error}. Mend that, and run it again.") from None


@_reporting_faults()
def restore(source: Path, progress: Progress, *, accept_damage: bool = False) -> Restored:
    snapshot = layout.open_snapshot(source)
    schema.check_known(snapshot.manifest)
    with exclusive(audit.DELETING):
        return _restore(snapshot, progress, accept_damage)


@_reporting_faults()
def mend_files(source: Path) -> tuple[list[str], dict[str, str]]:
    """For an installation in use: the files that were put back, and those still wrong."""
    if not layout.snapshots(source):
        source = layout.open_snapshot(source).root
    ensure_migrated()  # Not `_open`: the store's marker may be among the lost.
    found = audit.audit()
    wrong = [*found.missing, *(name for name, kind in found.damaged.items() if kind != "nothing")]
    lacking = _store_files(source, wrong)
    return [sha256 for sha256 in wrong if sha256 not in lacking], lacking


def _restore(snapshot: layout.Snapshot, progress: Progress, accept_damage: bool) -> Restored:
    manifest, key = snapshot.manifest, (snapshot.folder / layout.KEY).read_bytes()
    _check_empty()
    _check_given_key(key)
    named = snapshot.blobs()
    progress(f"Checking and storing {len(named):,} files")
    lacking = _store_files(snapshot.root, named)
    if lacking and not accept_damage:
        raise Altered(_describe(snapshot.root, lacking))
    rows = sum(table.rows for table in manifest.tables.values())
    progress(f"Loading {rows:,} rows")
    with exclusive("migrate"), schema.one_transaction():
        _check_empty()
        altered = _load(snapshot)
        withheld = resuming.take_over(manifest)
        earlier_key = _place_key(key)
    _open()
    return Restored(
        snapshot=str(snapshot.folder),
        taken_at=manifest.taken_at.isoformat(timespec="seconds"),
        rows=rows,
        files=len(named) - len(lacking),
        lacking=lacking,
        altered_values=dict(altered),
        withheld_messages=withheld,
        earlier_key=earlier_key,
    )


def _open() -> None:
    ensure_migrated()
    if settings.FORGE_TEAM:
        installation.join()


def _check_empty() -> None:
    if used := schema.tables_in_use():
        raise Conflict(
            f"This installation is not empty (table {used[0]} has rows). Restore into a new "
            "FORGE_HOME or a new database. To put back lost files only, add --files-only."
        )
    if Host._meta.db_table in schema.our_tables() and pulse.alive():
        raise Conflict("A server is running on this installation. Stop every server and worker.")


def _store_files(root: Path, names: Iterable[str]) -> dict[str, str]:
    present = {blob.sha256 for blob in audit.stored()}
    outcomes = audit.in_parallel(partial(_store_file, root, present), names)
    return {sha256: problem for sha256, problem in outcomes if problem}


def _store_file(root: Path, present: set[str], sha256: str) -> str | None:
    if sha256 in present and audit.intact(sha256):
        return None
    path = layout.blob_path(root, sha256)
    if not path.exists():
        return "missing"
    try:
        with path.open("rb") as file:
            return None if store.put_stream(file).sha256 == sha256 else "damaged"
    except OSError:
        if layout.sha256_of(path):
            raise  # It can be read, so the fault is the store's.
        return "unreadable"


def _describe(root: Path, lacking: dict[str, str]) -> str:
    lines = [f"{why}: {layout.blob_path(root, sha256)}" for sha256, why in lacking.items()]
    if len(lines) > _NAMED_AT_MOST:
        lines[_NAMED_AT_MOST:] = [f"and {len(lines) - _NAMED_AT_MOST:,} more"]
    advice = (
        "The backup is damaged, so no row was restored. Put these files right and run this again, "
        "or add --accept-damage to restore all the rest."
    )
    return "\n".join([*lines, advice])


def _load(snapshot: layout.Snapshot) -> Counter[str]:
    models, altered = schema.start_afresh(snapshot.manifest.migrations), Counter[str]()
    try:
        with schema.unindexed(list(models)):
            for name, table in snapshot.manifest.tables.items():
                altered += tables.load(models[name], table, layout.rows_path(snapshot.folder, name))
        schema.catch_up(list(models.values()))
    except (DataError, IntegrityError) as error:
        raise BadInput(f"This database refuses a row, so none was restored: {error}") from None
    return altered


def _check_given_key(key: bytes) -> None:
    given = settings.FORGE_SIGNING_KEY_FILE
    if given and Path(given).read_bytes().split() != key.split():
        raise Conflict(
            f"FORGE_SIGNING_KEY_FILE ({given}) is not the key that signed the backup's bundles. "
            f"Give every host the snapshot's {layout.KEY}, and run this again."
        )


def _place_key(key: bytes) -> str | None:
    """No key is ever destroyed: it may be some other installation's only copy."""
    path, aside = settings.FORGE_HOME / signing.KEY_FILE, None
    if path.exists() and path.read_bytes().split() != key.split():
        path.rename(aside := f"{path}.replaced-{str(layout.sha256_of(path))[:8]}")
    read_or_create(path, lambda: key)
    flush(path.parent)
    return aside

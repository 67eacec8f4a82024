"""The format of a backup. A later release must read every format that an earlier one wrote.

blobs/AB/SHA256              shared by the snapshots, and never changed
snapshots/NUMBER-TIME/       appears whole, by one rename, after its blobs
    manifest.json, signing-key.pem, blobs.txt, TABLE.jsonl.gz, SHA256SUMS
"""

import hashlib
import json
import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel

from evidence.bundle.errors import Altered
from evidence.errors import BadInput

FORMAT = 1
BLOBS, SNAPSHOTS = "blobs", "snapshots"
MANIFEST, KEY, BLOB_LIST, SUMS = "manifest.json", "signing-key.pem", "blobs.txt", "SHA256SUMS"


class Table(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    taken_at: datetime
    was_delivering: bool  # a server was sending messages, and went on after the snapshot
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    manifest: Manifest

    @property
    def root(self) -> Path:
        return self.folder.parent.parent

    def blobs(self) -> list[str]:
        return (self.folder / BLOB_LIST).read_text().split()


def local_folder(named: str) -> Path:
    if not named.strip() or re.match(r"\w+://", named):
        raise BadInput(f"{named!r} is not a folder. A backup lies on a disk or a mounted share.")
    return Path(named).expanduser().resolve()


def blob_path(root: Path, sha256: str) -> Path:
    return root / BLOBS / sha256[:2] / sha256


def rows_path(folder: Path, table: str) -> Path:
    return folder / f"{table}.jsonl.gz"


def snapshots(root: Path) -> list[Path]:
    """Oldest first. Numbers give the order, as a clock can go back."""
    return sorted((root / SNAPSHOTS).glob("[0-9]*-*Z"))


def sha256_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None


def write_sums(folder: Path) -> None:
    lines = [f"{sha256_of(path)}  {path.name}\n" for path in sorted(folder.iterdir())]
    (folder / SUMS).write_text("".join(lines))


def open_snapshot(named: Path) -> Snapshot:
    """`named` is a backup, which stands for its newest snapshot, or one of its snapshots."""
    if named.parent.name == SNAPSHOTS and named in snapshots(named.parent.parent):
        folder = named
    elif found := snapshots(named):
        folder = found[-1]
    else:
        raise BadInput(
            f"{named} holds no finished backup. Name the folder given to `forge backup`."
        )
    try:
        document = json.loads((folder / MANIFEST).read_bytes())
        if document["format"] > FORMAT:
            raise BadInput(newer(document["release"]))
        manifest = Manifest.model_validate(document)
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        raise _damaged(folder, [MANIFEST]) from None
    sums = (folder / SUMS).read_text(errors="replace") if (folder / SUMS).exists() else ""
    listed = {line[66:]: line[:64] for line in sums.splitlines()}
    if not listed:
        raise _damaged(folder, [SUMS])
    names = [MANIFEST, KEY, BLOB_LIST, *(rows_path(folder, name).name for name in manifest.tables)]
    if wrong := [name for name in names if sha256_of(folder / name) != listed.get(name, "")]:
        raise _damaged(folder, wrong)
    return Snapshot(folder, manifest)


def newer(release: str) -> str:
    return f"This backup comes from a newer Forge ({release}). Upgrade Forge, then restore it."


def _damaged(folder: Path, names: list[str]) -> Altered:
    earlier = [other for other in snapshots(folder.parent.parent) if other < folder]
    advice = f"The snapshot before it is {earlier[-1]}." if earlier else "Use another copy."
    return Altered(f"{folder} is damaged: {', '.join(names)}. Nothing was changed. {advice}")

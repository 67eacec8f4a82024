"""A repository's commit, packed once into the store, wherever it came from."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from evidence import store
from evidence.errors import BadInput
from evidence.git_objects import Index, Snapshot, Stored, scan
from missions.models import Origin, Source
from missions.reach import Progress, Reach

_ARCHIVE = re.compile(
    r"\.(zip|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))(/content)?(\?.*)?$", re.IGNORECASE
)


def is_remote(location: str) -> bool:
    return not location.startswith("file://") and bool(re.match(r"[^/]+:", location))


def obtain(
    location: str,
    revision: str,
    reach: Reach,
    progress: Progress,
    archive_sha256: str | None = None,
) -> Origin:
    """`revision` is a commit's hash, or a name that is resolved afresh each time."""
    if not is_remote(location) and location.startswith(("/", "~", "file://")):
        reach.path(location)
    known = Origin.objects.select_related("source").filter(
        url_or_path=location, source_id=revision, archive_sha256=archive_sha256 or ""
    )
    if (origin := known.first()) and is_whole(origin.source):
        return origin

    # Imported late: a commit that is stored already needs no Git.
    from missions.sources import archives, packing

    archive = ""
    if _ARCHIVE.search(location) and (
        is_remote(location) or not os.path.isdir(reach.path(location))
    ):
        source, archive = archives.import_archive(location, reach, progress)
        if revision not in ("HEAD", source.commit_sha):
            raise BadInput(f"{location} gives commit {source.commit_sha}, not {revision}.")
    else:
        source = packing.from_repository(location, revision, reach, progress)
    if archive_sha256 and archive != archive_sha256:
        raise BadInput(f"{location} does not have the pinned archive_sha256.")
    return Origin.objects.get_or_create(
        source=source, url_or_path=location, archive_sha256=archive
    )[0]


def is_whole(source: Source) -> bool:
    return store.exists(source.pack_sha256) and store.exists(source.index_sha256)


def stored(commit_sha: str) -> Source | None:
    source = Source.objects.filter(pk=commit_sha).first()
    return source if source and is_whole(source) else None


def register(
    commit_sha: str,
    pack_sha256: str,
    lfs_folders: Iterable[Path] = (),
    committed_at: datetime | None = None,
    scanned: Snapshot | None = None,
) -> Source:
    """Recompute the commit from a stored pack, and only then remember it.

    `scanned` is the scan of the pack's bytes as they went into the store, if there was one.
    """
    with store.open_seekable(pack_sha256) as pack:
        found = replace(scanned, pack=pack) if scanned else scan(pack, commit_sha)
        lfs_files, committed_at = found.lfs_files, committed_at or found.committed_at
    for path, sha256 in lfs_files.items():
        _store_lfs_content(path, sha256, list(lfs_folders))
    if known := stored(commit_sha):  # Sealed bundles name its pack.
        return known
    return Source.objects.update_or_create(
        commit_sha=commit_sha,
        defaults={
            "pack_sha256": pack_sha256,
            "index_sha256": store.put_bytes(json.dumps(found.index).encode()).sha256,
            "committed_at": committed_at,
            "lfs_files": lfs_files,
        },
    )[0]


def _store_lfs_content(path: str, sha256: str, folders: list[Path]) -> None:
    for folder in () if store.keep(sha256) else folders:
        with suppress(OSError), (folder / sha256[:2] / sha256[2:4] / sha256).open("rb") as file:
            store.put_stream(file)
    if not store.exists(sha256):
        raise BadInput(
            f"{path} is kept in Git LFS, and its content is not here. Run `git lfs pull` in a "
            "local clone and name that clone, or supply the file under `inputs`."
        )


@lru_cache(maxsize=4)
def _index(sha256: str) -> Index:
    return {oid: Stored(*row) for oid, row in json.loads(store.read_bytes(sha256)).items()}


@contextmanager
def snapshot(source: Source) -> Iterator[Snapshot]:
    with store.open_seekable(source.pack_sha256) as pack:
        yield Snapshot(pack, _index(source.index_sha256), source.commit_sha)

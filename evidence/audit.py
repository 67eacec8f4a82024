"""Rehashes the store against the database."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from django.apps import apps
from django.core.files.storage import storages

from evidence import store
from evidence.blobs import CHUNK, DamagedBlob


@dataclass(frozen=True)
class Audit:
    checked: int
    missing: dict[str, str]  # hash -> the kind of row that names it
    damaged: dict[str, str]
    unreferenced: int


def referenced() -> dict[str, str]:
    return {
        sha256: str(model._meta.verbose_name)
        for model in apps.get_models()
        for sha256 in getattr(model, "referenced_blobs", tuple)()
    }


def stored() -> Iterator[str]:
    storage = storages["blobs"]
    for folder in storage.listdir("")[0] if storage.exists("") else ():
        yield from storage.listdir(folder)[1]


def _intact(sha256: str) -> bool:
    try:
        with store.open_blob(sha256) as blob:
            while blob.read(CHUNK):
                pass
    except (DamagedBlob, OSError):
        return False
    return True


def audit() -> Audit:
    # Rows first: a blob is stored before its row, so running work cannot look like loss.
    owners = referenced()
    present = sorted(stored())
    with ThreadPoolExecutor(4) as pool:
        results = zip(present, pool.map(_intact, present), strict=True)
        damaged = {
            sha256: owners.get(sha256, "nothing") for sha256, intact in results if not intact
        }
    missing = {sha256: owners[sha256] for sha256 in sorted(owners.keys() - set(present))}
    return Audit(len(present), missing, damaged, len(set(present) - owners.keys()))

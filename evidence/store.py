"""The content-addressed store. Blobs are written atomically, streamed, and checked when read.

A model whose rows name blobs has a classmethod `referenced_blobs()` that yields their hashes.
"""

import hashlib
import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, storages

from evidence import locks
from evidence.blobs import CHUNK, DamagedBlob, checked

INCOMING = ".incoming"


@dataclass(frozen=True)
class Blob:
    sha256: str
    size: int


class FolderStorage(FileSystemStorage):
    """Takes a finished scratch file by renaming it, so that a reader sees all of it or none."""

    def __init__(self, location: str) -> None:
        super().__init__(location, allow_overwrite=True)

    def _save(self, name: str, content: File) -> str:
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        os.fsync(content.fileno())
        os.replace(str(content.name), target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return name

    def touch(self, name: str) -> None:
        os.utime(self.path(name))


def name_of(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


def lock_for(sha256: str) -> str:
    """Writers share it. `forge gc` takes it to read a blob's age and delete it."""
    return f"store-{sha256[:2]}"


def incoming_folder() -> Path:
    """Where blobs lie while they are written: for a folder, on the file system it is on."""
    storage = storages["blobs"]
    if not isinstance(storage, FolderStorage):
        return settings.FORGE_SCRATCH
    (folder := Path(storage.location, INCOMING)).mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def put_chunks(chunks: Iterable[bytes]) -> Blob:
    digest = hashlib.sha256()
    descriptor, path = tempfile.mkstemp(dir=incoming_folder())
    try:
        with open(descriptor, "w+b") as scratch:
            for chunk in chunks:
                digest.update(chunk)
                scratch.write(chunk)
            blob = Blob(digest.hexdigest(), scratch.tell())
            scratch.seek(0)
            # Saved even when it is there already: that is what mends a damaged copy.
            with locks.exclusive(lock_for(blob.sha256), shared=True):
                storages["blobs"].save(name_of(blob.sha256), File(scratch, path))
        return blob
    finally:
        Path(path).unlink(missing_ok=True)


def put_stream(stream: IO[bytes]) -> Blob:
    return put_chunks(iter(partial(stream.read, CHUNK), b""))


def put_bytes(data: bytes) -> Blob:
    return put_chunks([data])


def exists(sha256: str) -> bool:
    return storages["blobs"].exists(name_of(sha256))


def keep(sha256: str) -> bool:
    """`exists`, for a caller about to name the blob in a row: `forge gc` then leaves it."""
    storage: Any = storages["blobs"]
    with locks.exclusive(lock_for(sha256), shared=True):
        if found := exists(sha256):
            storage.touch(name_of(sha256))
        return found


def size(sha256: str) -> int:
    try:
        return storages["blobs"].size(name_of(sha256))
    except FileNotFoundError:
        raise DamagedBlob(sha256, "is missing") from None


def open_blob(sha256: str) -> IO[bytes]:
    """A forward-only stream; raises DamagedBlob if the bytes are missing or have changed."""
    file = _open(sha256)
    return checked(file, sha256, file.size)


def open_seekable(sha256: str) -> IO[bytes]:
    """Unchecked: only for formats that check each part they read, as packs and bundles do."""
    return _open(sha256)


def _open(sha256: str) -> File:
    try:
        return storages["blobs"].open(name_of(sha256))
    except FileNotFoundError:
        raise DamagedBlob(sha256, "is missing") from None


def read_bytes(sha256: str) -> bytes:
    with open_blob(sha256) as stream:
        return stream.read()

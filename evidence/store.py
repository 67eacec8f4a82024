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
from typing import IO

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, storages

from evidence.blobs import CHUNK, DamagedBlob, checked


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


def _name(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


def put_chunks(chunks: Iterable[bytes]) -> Blob:
    digest = hashlib.sha256()
    descriptor, path = tempfile.mkstemp(dir=settings.FORGE_SCRATCH)
    try:
        with open(descriptor, "w+b") as scratch:
            for chunk in chunks:
                digest.update(chunk)
                scratch.write(chunk)
            blob = Blob(digest.hexdigest(), scratch.tell())
            scratch.seek(0)
            # Saved even when it is there already: that is what mends a damaged copy.
            storages["blobs"].save(_name(blob.sha256), File(scratch, path))
        return blob
    finally:
        Path(path).unlink(missing_ok=True)


def put_stream(stream: IO[bytes]) -> Blob:
    return put_chunks(iter(partial(stream.read, CHUNK), b""))


def put_bytes(data: bytes) -> Blob:
    return put_chunks([data])


def exists(sha256: str) -> bool:
    return storages["blobs"].exists(_name(sha256))


def size(sha256: str) -> int:
    try:
        return storages["blobs"].size(_name(sha256))
    except FileNotFoundError:
        raise DamagedBlob(sha256, "is missing") from None


def open_blob(sha256: str) -> IO[bytes]:
    """A forward-only stream; raises DamagedBlob if the bytes are missing or have changed."""
    length = size(sha256)
    return checked(storages["blobs"].open(_name(sha256)), sha256, length)


def open_seekable(sha256: str) -> IO[bytes]:
    """Unchecked: only for formats that check each part they read, as packs and bundles do."""
    size(sha256)
    return storages["blobs"].open(_name(sha256))


def read_bytes(sha256: str) -> bytes:
    with open_blob(sha256) as stream:
        return stream.read()

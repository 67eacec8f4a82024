"""Folders of things that appear whole or not at all."""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from broker import trees
from broker.errors import BrokerError
from broker.wire import CHUNK

_making: dict[object, threading.Lock] = {}


def making(thing: object) -> threading.Lock:
    """Held while a cached thing is made, so that concurrent jobs make it once."""
    return _making.setdefault(thing, threading.Lock())


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK), b"")


def checked(content: Iterable[bytes], sha256: str) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in content:
        digest.update(chunk)
        yield chunk
    if digest.hexdigest() != sha256:
        raise BrokerError(f"The broker's copy of {sha256} does not match its hash.")


def fresh_name() -> str:
    return os.urandom(8).hex()


@contextmanager
def building(target: Path, scratch: Path) -> Iterator[Path]:
    """Yields a folder that becomes `target` if all goes well."""
    draft = scratch / fresh_name()
    draft.mkdir()
    try:
        yield draft
        target.parent.mkdir(exist_ok=True)
        draft.rename(target)
    except BaseException:
        trees.delete(draft)
        raise


class Blobs:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch

    def path(self, sha256: str) -> Path:
        return self._folder / sha256

    def names(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("*"))

    def add(self, content: Iterable[bytes], sha256: str) -> None:
        draft = self._scratch / fresh_name()
        try:
            with draft.open("wb") as file:
                file.writelines(checked(content, sha256))
            self._folder.mkdir(exist_ok=True)
            draft.rename(self.path(sha256))
        finally:
            draft.unlink(missing_ok=True)

    def adopt(self, path: Path) -> str:
        """Takes a file that will not change again. On our file system, that needs no room."""
        with path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            try:
                os.link(path, self.path(sha256))
            except FileExistsError:
                pass
            except OSError:
                file.seek(0)
                self.add(chunks(file), sha256)
        return sha256

    def read(self, sha256: str) -> Iterator[bytes]:
        with self.path(sha256).open("rb") as file:
            yield from checked(chunks(file), sha256)

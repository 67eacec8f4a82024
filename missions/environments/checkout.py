"""Reads a stranger's files: as data, up to a size, and never through a link that leads out."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

from evidence.documents import decode

MAX_FILE_BYTES = 32 << 20
MAX_FILES = 200_000
_NOT_THE_AUTHORS = {"__pycache__", "node_modules", "site-packages", "venv"}


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def text(self, path: str) -> str | None:
        try:
            file = Path(os.path.realpath(self.root / path))
            if not (file.is_relative_to(self.root) and file.is_file()):
                return None
            if file.stat().st_size > MAX_FILE_BYTES:
                return None
            data = file.read_bytes()
        except (OSError, ValueError):
            return None
        return decode(data)

    @cached_property
    def files(self) -> list[str]:
        def walk() -> Iterator[str]:
            for folder, folders, files in os.walk(self.root):
                folders[:] = sorted(n for n in folders if n[0] != "." and n not in _NOT_THE_AUTHORS)
                inside = os.path.relpath(folder, self.root)
                yield from (posixpath.normpath(f"{inside}/{name}") for name in sorted(files))

        return list(islice(walk(), MAX_FILES))

    def named(self, folder: str, pattern: str) -> list[str]:
        """The files of a folder whose path from there matches, in any letter case."""
        start = "" if folder == "." else re.escape(f"{folder}/")
        return list(filter(re.compile(f"{start}(?i:{pattern})").fullmatch, self.files))

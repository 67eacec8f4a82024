"""Writes image layers and configs whose bytes depend on their content alone."""

import json
import os
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from evidence.blobs import CHUNK

# Every file's time. Zip files, and so wheels built from these files, cannot hold one before 1980.
MTIME = 946_684_800


@dataclass(frozen=True)
class Entry:
    kind: bytes
    mode: int
    content: Path | bytes = b""
    link: str = ""


class Layer:
    """Files by their absolute path in the image. Those on disk are read when the tar is written."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}

    def file(self, path: str, content: Path | bytes, executable: bool = False) -> None:
        if isinstance(content, Path):
            executable = bool(content.stat().st_mode & 0o100)
        self.entries[path] = Entry(tarfile.REGTYPE, 0o755 if executable else 0o644, content)

    def link(self, path: str, target: str) -> None:
        self.entries[path] = Entry(tarfile.SYMTYPE, 0o777, link=target)

    def folder(self, path: str, mode: int = 0o755) -> None:
        self.entries[path] = Entry(tarfile.DIRTYPE, mode)

    def tree(
        self, path: str, source: Path, skip: Callable[[str], bool] = lambda name: False
    ) -> None:
        """Links to files are copied as files, since their targets may lie outside the tree."""
        for folder, folders, files in os.walk(source):
            folders[:] = [name for name in folders if not skip(name)]
            for name in files:
                file = Path(folder, name)
                if not skip(name) and file.is_file():
                    self.file(f"{path}/{file.relative_to(source)}", file)

    def read(self, path: str) -> bytes:
        content = self.entries[path].content
        return content.read_bytes() if isinstance(content, Path) else content

    def chunks(self) -> Iterator[bytes]:
        parents = {str(parent) for path in self.entries for parent in PurePosixPath(path).parents}
        entries = dict.fromkeys(parents - {"/"}, Entry(tarfile.DIRTYPE, 0o755)) | self.entries
        for path, entry in sorted(entries.items()):
            content = entry.content
            header = tarfile.TarInfo(path.lstrip("/"))
            header.type, header.mode, header.linkname = entry.kind, entry.mode, entry.link
            header.mtime = MTIME
            header.size = content.stat().st_size if isinstance(content, Path) else len(content)
            yield header.tobuf(tarfile.PAX_FORMAT, "utf-8")
            if isinstance(content, Path):
                with content.open("rb") as stream:
                    yield from iter(partial(stream.read, CHUNK), b"")
            else:
                yield content
            yield bytes(-header.size % tarfile.BLOCKSIZE)
        yield bytes(2 * tarfile.BLOCKSIZE)


def config_with(config: dict[str, Any], layers: list[str]) -> bytes:
    """The config of an image that has these layers on top of those in `config`."""
    below = config.get("rootfs", {}).get("diff_ids", [])
    diff_ids = [*below, *(f"sha256:{layer}" for layer in layers)]
    # Docker refuses a history that does not list every layer.
    kept = {key: value for key, value in config.items() if key != "history"}
    document = kept | {"rootfs": {"type": "layers", "diff_ids": diff_ids}}
    return json.dumps(document, sort_keys=True, separators=(",", ":")).encode()

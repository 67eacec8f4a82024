"""Reads a Git pack without Git, so that a commit can be recomputed anywhere.

Forge's packs hold one commit with all its trees and blobs, the same for each submodule, and no
deltas.
"""

import hashlib
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import IO, NamedTuple

from evidence.errors import BadInput, TooLarge

MAX_FILES = 500_000
MAX_BYTES = 16 << 30
MAX_OBJECT_IN_MEMORY = 64 << 20

TREE, SUBMODULE, SYMLINK, PLAIN = "40000", "160000", "120000", "100644"
KINDS = {1: "commit", 2: "tree", 3: "blob"}
_TREE_ENTRY = re.compile(rb"([0-7]{5,6}) ([^\0/]+)\0(.{20})", re.DOTALL)
_LFS_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    rb"oid sha256:([0-9a-f]{64})\r?\nsize \d+\s*"
)


class BadPack(BadInput):
    pass


class Stored(NamedTuple):
    offset: int
    kind: str
    size: int
    lfs_sha256: str | None  # set when the blob is a Git LFS pointer


class Entry(NamedTuple):
    mode: str
    oid: str


Index = dict[str, Stored]


def object_id(kind: str, data: bytes) -> str:
    return hashlib.sha1(f"{kind} {len(data)}\0".encode() + data).hexdigest()


def object_header(kind: str, size: int) -> bytes:
    """What stands in a pack before an object's deflated content."""
    code = next(code for code, name in KINDS.items() if name == kind)
    header, size = [code << 4 | size & 15], size >> 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header)


def with_checksum(pack: Iterable[bytes]) -> Iterator[bytes]:
    digest = hashlib.sha1()
    for chunk in pack:
        digest.update(chunk)
        yield chunk
    yield digest.digest()


def submodule_urls(gitmodules: bytes) -> dict[str, str]:
    """Path -> URL. Git's own parser is not at hand here, and would follow `include` lines."""
    urls = {}
    for section in re.split(r"(?m)^\s*\[", gitmodules.decode(errors="replace")):
        settings = dict(re.findall(r'(?m)^[ \t]*(path|url)[ \t]*=[ \t]*"?([^"\r\n]*)', section))
        if "path" in settings:
            urls[settings["path"].strip().rstrip("/")] = settings.get("url", "").strip()
    return urls


class _Reader:
    def __init__(self, stream: IO[bytes], offset: int = 0) -> None:
        self._stream, self._buffer, self.offset = stream, b"", offset

    def take(self, most: int) -> bytes:
        if len(self._buffer) < min(most, 32):
            self._buffer += self._stream.read(1 << 16)
        if not self._buffer:
            raise BadPack("The Git pack ends early.")
        taken, self._buffer = self._buffer[:most], self._buffer[most:]
        self.offset += len(taken)
        return taken

    def _give_back(self, data: bytes) -> None:
        self._buffer = data + self._buffer
        self.offset -= len(data)

    def header(self) -> tuple[str, int]:
        data = self.take(10)
        length = next((at + 1 for at, byte in enumerate(data) if byte < 128), 0)
        if not length or (kind := KINDS.get(data[0] >> 4 & 7)) is None:
            raise BadPack("The Git pack holds a delta or an unknown kind of object.")
        self._give_back(data[length:])
        high_bits = sum((byte & 127) << (4 + 7 * at) for at, byte in enumerate(data[1:length]))
        return kind, data[0] & 15 | high_bits

    def content(self, size: int) -> Iterator[bytes]:
        inflater = zlib.decompressobj()
        while not inflater.eof:
            try:
                chunk = inflater.decompress(inflater.unconsumed_tail or self.take(1 << 16), 1 << 20)
            except zlib.error as error:
                raise BadPack(f"The Git pack is damaged: {error}.") from None
            if (size := size - len(chunk)) < 0 or (inflater.eof and size):
                raise BadPack("An object in the Git pack does not have its stated size.")
            yield chunk
        self._give_back(inflater.unused_data)


def scan(stream: IO[bytes], commit_sha: str) -> "Snapshot":
    """Hash every object, in one pass."""
    reader = _Reader(stream)
    start = reader.take(12)
    if len(start) < 12 or not start.startswith(b"PACK\0\0\0\2"):
        raise BadPack("This is not a Git pack.")
    (count,) = struct.unpack(">I", start[8:])
    snapshot, total, room = Snapshot(stream, {}, commit_sha), 0, MAX_OBJECT_IN_MEMORY
    for _ in range(count):
        offset = reader.offset
        kind, size = reader.header()
        if (total := total + size) > MAX_BYTES or count > 2 * MAX_FILES:
            raise _too_large()
        digest = hashlib.sha1(f"{kind} {size}\0".encode())
        # Trees are held, because going back for them in a zip's member means reading it anew.
        held = kind != "blob" and (room := room - size) >= 0
        chunks = []
        for chunk in reader.content(size):
            digest.update(chunk)
            if held or size < 1024:
                chunks.append(chunk)
        oid, content = digest.hexdigest(), b"".join(chunks)
        pointer = _LFS_POINTER.fullmatch(content)
        snapshot.index[oid] = Stored(offset, kind, size, pointer and pointer[1].decode())
        if held:
            snapshot.held[oid] = content
    return snapshot


def _too_large() -> TooLarge:
    return TooLarge(
        f"The commit holds over {MAX_FILES:,} files or {MAX_BYTES >> 30} GB. "
        "Supply large data as `inputs`."
    )


@dataclass
class Snapshot:
    """A commit's files, read from a seekable pack. Each object is checked against its id."""

    pack: IO[bytes]
    index: Index
    commit_sha: str
    held: dict[str, bytes] = field(default_factory=dict)

    def _stored(self, oid: str, kind: str) -> Stored:
        stored = self.index.get(oid)
        if stored is None or stored.kind != kind:
            raise BadPack(f"The source lacks the {kind} {oid}.")
        return stored

    def read(self, oid: str, kind: str = "blob") -> bytes:
        stored = self._stored(oid, kind)
        if oid in self.held:
            return self.held[oid]
        if stored.size > MAX_OBJECT_IN_MEMORY:
            raise TooLarge(f"The {kind} {oid} is over {MAX_OBJECT_IN_MEMORY >> 20} MB.")
        self.pack.seek(stored.offset)
        reader = _Reader(self.pack)
        reader.header()
        data = b"".join(reader.content(stored.size))
        if object_id(kind, data) != oid:
            raise BadPack(f"The {kind} {oid} does not match its id.")
        return data

    def root_tree(self, commit_sha: str) -> str:
        return self.read(commit_sha, "commit")[5:45].decode(errors="replace")

    def entries(self, tree: str) -> dict[str, Entry]:
        return {
            name.decode(errors="surrogateescape"): Entry(mode.decode().lstrip("0"), oid.hex())
            for mode, name, oid in _TREE_ENTRY.findall(self.read(tree, "tree"))
        }

    @property
    def committed_at(self) -> datetime:
        found = re.search(rb"\ncommitter .* (\d{1,10}) \S+\n", self.read(self.commit_sha, "commit"))
        return datetime.fromtimestamp(int(found[1]) if found else 0, UTC)

    @cached_property
    def files(self) -> dict[str, Entry]:
        """Every file and link, those of submodules too. Raises BadPack if any is missing."""
        files, absent, seen, total = {}, [], 0, 0
        trees = [("", self.root_tree(self.commit_sha))]
        while trees:
            folder, tree = trees.pop()
            for name, entry in self.entries(tree).items():
                # Trees can share subtrees, so a tiny pack can describe endless files.
                if (seen := seen + 1) > 2 * MAX_FILES or total > MAX_BYTES or len(folder) > 4096:
                    raise _too_large()
                if entry.mode == TREE:
                    trees.append((f"{folder}{name}/", entry.oid))
                elif entry.mode != SUBMODULE:
                    total += self._stored(entry.oid, "blob").size
                    files[folder + name] = entry
                elif entry.oid in self.index:
                    trees.append((f"{folder}{name}/", self.root_tree(entry.oid)))
                else:
                    absent.append(folder + name)
        # A link that no .gitmodules declares is an accident, and Git leaves it an empty folder.
        for path, entry in files.items() if absent else ():
            folder, _, name = path.rpartition("/")
            if name == ".gitmodules":
                for inner in submodule_urls(self.read(entry.oid)):
                    if (lacking := f"{folder}/{inner}".lstrip("/")) in absent:
                        raise BadPack(f"The source lacks the submodule {lacking}.")
        return files

    def size(self, path: str) -> int:
        return self.index[self.files[path].oid].size

    def content(self, path: str) -> bytes:
        return self.read(self.files[path].oid)

    @property
    def lfs_files(self) -> dict[str, str]:
        """Path -> the SHA-256 that its LFS pointer pins."""
        pointers = ((path, self.index[entry.oid].lfs_sha256) for path, entry in self.files.items())
        return {path: sha256 for path, sha256 in pointers if sha256}

"""The zip: written deterministically, and read without trusting it or writing any of it to disk."""

import hashlib
import io
import shutil
import stat
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from evidence.blobs import CHUNK, checked
from evidence.bundle import signing
from evidence.bundle.errors import Altered
from evidence.bundle.signing import MANIFEST
from evidence.errors import BadInput, TooLarge

MAX_MEMBERS = 250_000
MAX_DOCUMENT_BYTES = 128 << 20
# An archive may expand to this, plus ten times its own size.
FREE_EXPANSION = 512 << 20
# Large members are stored as they are, so that they are hashed at the speed of the disk.
_DEFLATE_UP_TO = 16 << 20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Member:
    name: str
    sha256: str
    size: int
    open: Callable[[], IO[bytes]]
    compressible: bool = True

    @classmethod
    def of(cls, name: str, content: str | bytes) -> "Member":
        data = content.encode() if isinstance(content, str) else content
        return cls(name, hashlib.sha256(data).hexdigest(), len(data), lambda: io.BytesIO(data))


def write(
    target: IO[bytes], members: Iterable[Member], verdict: str, key: Ed25519PrivateKey
) -> None:
    """The same members and key give the same bytes."""
    ordered = sorted(members, key=lambda member: member.name)
    manifest = signing.sign({member.name: member.sha256 for member in ordered}, verdict, key)
    deflated = 0
    with zipfile.ZipFile(target, "w") as archive:
        for member in (Member.of(MANIFEST, manifest), *ordered):
            info = zipfile.ZipInfo(member.name)
            info.create_system, info.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            info.file_size = member.size
            if member.compressible and member.size <= min(
                _DEFLATE_UP_TO, FREE_EXPANSION - deflated
            ):
                info.compress_type = zipfile.ZIP_DEFLATED
                deflated += member.size
            with member.open() as source, archive.open(info, "w") as entry:
                shutil.copyfileobj(source, entry, CHUNK)


class Container:
    """Opening checks the zip's shape and the signature; `check_members` checks the bytes."""

    def __init__(self, file: IO[bytes]) -> None:
        size = file.seek(0, io.SEEK_END)
        try:
            self._zip = zipfile.ZipFile(file)
        except _ZIP_ERRORS:
            raise BadInput("This is not a whole zip file: it is cut short, or no bundle.") from None
        self._refuse_unsafe(size)
        names = Counter(self._zip.namelist())
        if not names.keys() & {MANIFEST, "record.json"}:
            raise BadInput(f"This zip is not a Forge bundle: it has no {MANIFEST}.")
        _none("repeated", (name for name, count in names.items() if count > 1))
        _none("missing", {MANIFEST} - names.keys())
        self.manifest = signing.open_manifest(self.read(MANIFEST))
        _none("missing", self.manifest.members.keys() - names.keys())
        _none("added", names.keys() - self.manifest.members.keys() - {MANIFEST})
        self._by_hash = {sha256: name for name, sha256 in self.manifest.members.items()}

    def _refuse_unsafe(self, size: int) -> None:
        infos = self._zip.infolist()
        for info in infos:
            name = info.orig_filename
            if name.startswith("/") or ".." in name.split("/") or set(name) & {"\\", "\0"}:
                raise BadInput(f"The member {name[:200]!r} has a path that escapes the bundle.")
        expanded = sum(info.file_size for info in infos)
        if len(infos) > MAX_MEMBERS or expanded > FREE_EXPANSION + 10 * size:
            raise TooLarge(
                f"The archive expands to {expanded >> 20:,} MB in {len(infos):,} members. The "
                f"limit is {FREE_EXPANSION >> 20} MB plus ten times its size, in {MAX_MEMBERS:,}."
            )
        plain = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        _none(
            "changed",
            (
                info.filename
                for info in infos
                if info.compress_type not in plain or stat.S_ISLNK(info.external_attr >> 16)
            ),
        )

    def check_members(self) -> None:
        names = list(self.manifest.members)
        with ThreadPoolExecutor(4) as pool:
            # Threads pay only where hashing outweighs handing the work over.
            large = {n: pool.submit(self._intact, n) for n in names if self._size(n) > 4 * CHUNK}
            changed = [name for name in names if name not in large and not self._intact(name)]
            _none("changed", changed + [name for name in large if not large[name].result()])

    def _size(self, name: str) -> int:
        return self._zip.getinfo(name).file_size

    def _intact(self, name: str) -> bool:
        digest = hashlib.sha256()
        try:
            with self._zip.open(name) as member:
                while chunk := member.read(CHUNK):
                    digest.update(chunk)
        except _ZIP_ERRORS:
            return False
        return digest.hexdigest() == self.manifest.members[name]

    def read(self, name: str) -> bytes:
        if name not in self._zip.NameToInfo:
            raise Altered(f"{name} is missing.")
        if self._size(name) > MAX_DOCUMENT_BYTES:
            raise TooLarge(f"{name} is over {MAX_DOCUMENT_BYTES >> 20} MB.")
        try:
            with self._zip.open(name) as member:
                return member.read(MAX_DOCUMENT_BYTES)
        except _ZIP_ERRORS:
            raise Altered(f"{name} was changed.") from None

    def holds(self, sha256: str) -> bool:
        return sha256 in self._by_hash

    def open_seekable(self, sha256: str) -> IO[bytes]:
        return self._zip.open(self._by_hash[sha256])

    def open_blob(self, sha256: str) -> IO[bytes]:
        return checked(self.open_seekable(sha256), sha256, self._size(self._by_hash[sha256]))

    def members(self) -> list[Member]:
        return [
            Member(
                name,
                sha256,
                self._size(name),
                lambda sha256=sha256: self.open_blob(sha256),  # type: ignore[misc]
                self._zip.getinfo(name).compress_type == zipfile.ZIP_DEFLATED,
            )
            for name, sha256 in self.manifest.members.items()
        ]


def _none(problem: str, names: Iterable[str]) -> None:
    if found := sorted(names):
        listed = ", ".join(name[:200] for name in found[:10]) + ", …" * (len(found) > 10)
        verb = "is" if problem in ("missing", "repeated") else "was"
        raise Altered(
            f"{listed} {verb} {problem}." if len(found) == 1 else f"{problem.title()}: {listed}."
        )

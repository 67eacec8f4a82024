"""Bytes named by their SHA-256, whether they lie in the store or in a bundle."""

import hashlib
import io
from typing import IO, TYPE_CHECKING

from evidence.errors import Unavailable

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK = 1 << 20


class DamagedBlob(Unavailable):
    def __init__(self, sha256: str, problem: str) -> None:
        super().__init__(f"Stored file {sha256} {problem}. Run `forge fsck`.")
        self.sha256 = sha256


class _Checked(io.RawIOBase):
    def __init__(self, source: IO[bytes], sha256: str, size: int) -> None:
        self._source, self._sha256, self._left = source, sha256, size
        self._digest = hashlib.sha256()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        chunk = self._source.read(min(len(view), CHUNK))
        self._digest.update(chunk)
        self._left -= len(chunk)
        # Checked before the last bytes are handed over: not every reader asks for the end.
        if (self._left <= 0 or not chunk) and self._digest.hexdigest() != self._sha256:
            raise DamagedBlob(self._sha256, "no longer matches its hash")
        view[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        self._source.close()
        super().close()


def checked(source: IO[bytes], sha256: str, size: int) -> IO[bytes]:
    """A stream that raises DamagedBlob in place of its last bytes, if the hash differs."""
    return io.BufferedReader(_Checked(source, sha256, size), min(CHUNK, size + 1))

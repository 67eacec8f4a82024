"""One stream of one step: its head on disk, its tail in memory, the flood between them nowhere."""

import threading
from itertools import chain
from pathlib import Path

from broker import layout
from broker.blobs import Blobs, chunks
from broker.protocol import Cut, Log

_MARKER = b"\n[... %d bytes cut ...]\n"
_MARKER_ROOM = len(_MARKER % 10**18)
_MAX_TAIL = 8 * layout.MB
_LIVE_BYTES = 4096


class Capture:
    def __init__(self, path: Path, limit: int, changed: threading.Condition) -> None:
        self._path, self._limit, self._changed = path, limit, changed
        room = max(limit - _MARKER_ROOM, 0)
        self._tail_bytes = min(room // 2, _MAX_TAIL)
        self._head_bytes = room - self._tail_bytes
        self._tail = bytearray()
        self.written = 0

    def write(self, data: bytes) -> None:
        if self.written < self._limit:
            with self._path.open("ab") as head:
                head.write(data[: self._limit - self.written])
        with self._changed:
            self.written += len(data)
            self._tail += data
            del self._tail[: -max(self._tail_bytes, _LIVE_BYTES)]
            self._changed.notify_all()

    def since(self, position: int) -> tuple[bytes, int]:
        """The newest few KB written after `position`, and the position now."""
        with self._changed:
            fresh = min(self.written - position, _LIVE_BYTES)
            return bytes(self._tail[len(self._tail) - fresh :]), self.written

    def finish(self, store: Blobs) -> Log:
        cut, ending = None, []
        with self._path.open("a+b") as head:
            if self.written > self._limit:
                cut = Cut(head_bytes=self._head_bytes, tail_bytes=self._tail_bytes)
                head.truncate(self._head_bytes)
                marker = _MARKER % (self.written - self._head_bytes - self._tail_bytes)
                ending = [marker, bytes(self._tail[len(self._tail) - self._tail_bytes :])]
            head.seek(0)
            sha256 = store.add(chain(chunks(head), ending))
        self._path.unlink()
        with self._changed:
            del self._tail[:-_LIVE_BYTES]
        return Log(sha256=sha256, written_bytes=self.written, cut=cut)

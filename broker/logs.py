"""One stream of one step: its head on disk, its tail in memory, the flood between them nowhere."""

import threading
from pathlib import Path

from broker import layout
from broker.blobs import Blobs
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
        self._unwritten = bytearray()  # what a full disk has not taken yet
        path.touch()
        self.written = 0

    def write(self, data: bytes) -> None:
        if self.written < self._limit:
            self._unwritten += data[: self._limit - self.written]
            try:
                self._flush()
            except OSError:
                if len(self._unwritten) > _MAX_TAIL:
                    raise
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
        self._flush()
        cut = None
        if self.written > self._limit:
            cut = Cut(head_bytes=self._head_bytes, tail_bytes=self._tail_bytes)
            with self._path.open("r+b") as log:
                log.seek(self._head_bytes)
                log.write(_MARKER % (self.written - self._head_bytes - self._tail_bytes))
                log.write(self._tail[len(self._tail) - self._tail_bytes :])
                log.truncate()
        sha256 = store.adopt(self._path)
        self._path.unlink()
        with self._changed:
            del self._tail[:-_LIVE_BYTES]
        return Log(sha256=sha256, written_bytes=self.written, cut=cut)

    def _flush(self) -> None:
        with self._path.open("ab", buffering=0) as head:
            while self._unwritten:
                del self._unwritten[: head.write(self._unwritten)]

"""Reads a large stream on another core while it goes into the store, to spare a second pass."""

import io
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from queue import Queue
from typing import IO, Any, TypeVar

from evidence import store

T = TypeVar("T")


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._current = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not (count := self._current.readinto(buffer)):
            if (chunk := next(self._chunks, None)) is None:
                return 0
            self._current = io.BytesIO(chunk)
        return count


def as_stream(chunks: Iterator[bytes]) -> IO[bytes]:
    return io.BufferedReader(_Chunks(chunks))


def store_and_read(
    chunks: Iterable[bytes], read: Callable[[IO[bytes]], T]
) -> tuple[store.Blob, Future[T]]:
    """`read` gets the very bytes that are stored. What it raises is kept in the future."""
    queue: Queue[bytes | None] = Queue(8)

    def consume() -> T:
        arriving = iter(queue.get, None)
        try:
            return read(as_stream(arriving))
        finally:
            for _ in arriving:  # The writer must not wait for a reader that has left.
                pass

    def passed_on() -> Iterator[bytes]:
        for chunk in chunks:
            queue.put(chunk)
            yield chunk

    with ThreadPoolExecutor(1) as pool:
        found = pool.submit(consume)
        try:
            return store.put_chunks(passed_on()), found
        finally:
            queue.put(None)

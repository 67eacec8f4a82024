"""A pack of loose objects, without compression. Git takes twice as long to write the same."""

import struct
import zlib
from collections.abc import Iterator
from typing import IO

from evidence.blobs import CHUNK
from evidence.errors import BadInput
from evidence.git_objects import object_header, with_checksum


def pack(batch: IO[bytes], count: int) -> Iterator[bytes]:
    """`batch` is what `git cat-file --batch` prints."""
    return with_checksum(_body(batch, count))


def _body(batch: IO[bytes], count: int) -> Iterator[bytes]:
    pending = bytearray(struct.pack(">4sII", b"PACK", 2, count))
    for _ in range(count):
        facts = batch.readline().decode().split()
        if len(facts) != 3:
            raise BadInput(f"The repository cannot give one of its objects: {' '.join(facts)}.")
        size, deflater = int(facts[2]), zlib.compressobj(0)
        pending += object_header(facts[1], size)
        for start in range(0, size, CHUNK):
            pending += deflater.compress(batch.read(min(CHUNK, size - start)))
            if len(pending) >= CHUNK:
                yield bytes(pending)
                pending.clear()
        pending += deflater.flush()
        batch.read(1)
    yield bytes(pending)

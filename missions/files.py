"""Brings a file or a URL into the store."""

import time
from collections.abc import Iterable, Iterator
from functools import partial

from evidence import store
from evidence.blobs import CHUNK
from evidence.errors import BadInput, TooLarge
from missions.models import InputFile
from missions.reach import Progress, Reach, is_url

MAX_INPUT_BYTES = 200 << 30
DOWNLOAD_SECONDS = 6 * 3600


def fetch(location: str, reach: Reach, max_bytes: int, progress: Progress) -> store.Blob:
    if is_url(location):
        from missions.downloads import download

        with download(
            location, max_bytes=max_bytes, seconds=DOWNLOAD_SECONDS, trusted=reach.trusted
        ) as answer:
            progress(f"Downloading {location}")
            return store.put_chunks(_reporting(answer.chunks(), location, answer.size, progress))
    path = reach.file(location)
    if (size := path.stat().st_size) > max_bytes:
        raise TooLarge(f"{location} is over the limit of {max_bytes >> 20:,} MB.")
    with path.open("rb") as file:
        chunks = iter(partial(file.read, CHUNK), b"")
        return store.put_chunks(_reporting(chunks, location, size, progress))


def _reporting(
    chunks: Iterable[bytes], name: str, size: int | None, progress: Progress
) -> Iterator[bytes]:
    done, due = 0, time.monotonic() + 1
    for chunk in chunks:
        done += len(chunk)
        if time.monotonic() > due:
            due += 3
            progress(f"{name}: {done >> 20:,}" + (f" of {size >> 20:,} MB" if size else " MB"))
        yield chunk


def store_input(source: str | None, sha256: str | None, reach: Reach, progress: Progress) -> str:
    """The input's hash. One that is stored already is not fetched again."""
    if sha256 and store.keep(sha256) and InputFile.objects.filter(pk=sha256).exists():
        return sha256
    if source is None:
        raise BadInput("It is not in the store. Give its `source`: a file or a URL.")
    found = fetch(source, reach, MAX_INPUT_BYTES, progress).sha256
    if sha256 and found != sha256:
        raise BadInput(f"{source} has the SHA-256 {found}, not the pinned {sha256}.")
    InputFile.objects.get_or_create(sha256=found)
    return found

"""Keeps the caches within a size, least recently used first."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from broker import trees
from broker.backends.base import Backend
from broker.cache import Cache
from broker.protocol import Trimmed


class _Entry(NamedTuple):
    path: Path  # Jobs hold it by this, and its time is that of its last use.
    size: int
    remove: Callable[[], None]


def trim(cache: Cache, backends: list[Backend], max_bytes: int, dry_run: bool) -> Trimmed:
    entries = sorted([*_images(cache, backends), *_files(cache)], key=_last_used)
    total = kept = sum(entry.size for entry in entries)
    for entry in entries:
        if kept <= max_bytes:
            break
        with cache.holds.lock:
            if entry.path not in cache.holds:
                if not dry_run:
                    entry.remove()
                kept -= entry.size
        cache.empty_bin()
    return Trimmed(freed_bytes=total - kept, kept_bytes=kept)


def _images(cache: Cache, backends: list[Backend]) -> Iterator[_Entry]:
    """An image goes as a whole: its config, and each back end's copy."""
    copies: dict[str, list[tuple[Backend, str, int]]] = {name: [] for name in cache.configs.names()}
    for backend in backends:
        for name, size in backend.images().items():
            copies.setdefault(name.partition("-")[0], []).append((backend, name, size))

    def remove(digest: str) -> None:
        for backend, name, _ in copies[digest]:
            backend.remove_image(name, cache.discard)
        cache.discard(cache.configs.path(digest))

    for digest, found in copies.items():
        config = cache.configs.path(digest)
        size = trees.size(config) + sum(size for *_, size in found)
        yield _Entry(config, size, partial(remove, digest))


def _files(cache: Cache) -> Iterator[_Entry]:
    for path in (*cache.sources.glob("*"), *map(cache.inputs.path, cache.inputs.names())):
        yield _Entry(path, trees.size(path), partial(cache.discard, path))


def _last_used(entry: _Entry) -> int:
    with suppress(FileNotFoundError):
        return entry.path.stat().st_mtime_ns
    return 0

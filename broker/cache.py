"""What jobs share: images, checkouts and inputs, each fetched and unpacked once."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from broker import sources, trees
from broker.backends.base import Backend
from broker.blobs import Blobs, building, fresh_name, making
from broker.errors import Refused
from broker.images import Image
from broker.protocol import Job, Source

Fetch = Callable[[str], Iterator[bytes]]


class Holds(Counter[Path]):
    """The entries that jobs use or are being handed. Whoever removes an entry takes the lock."""

    def __init__(self) -> None:
        self.lock = threading.Lock()

    @contextmanager
    def on(self, path: Path, when_free: Callable[[Path], None]) -> Iterator[None]:
        with self.lock:
            self[path] += 1
        try:
            yield
        finally:
            with self.lock, suppress(OSError):  # It may never have been made.
                self[path] -= 1
                if not self[path]:
                    del self[path]
                    when_free(path)


class Cache:
    def __init__(self, folder: Path) -> None:
        self.scratch = folder / "scratch"
        self.sources = folder / "sources"
        self.configs = Blobs(folder / "configs", self.scratch)
        self.inputs = Blobs(folder / "inputs", self.scratch)
        self.holds = Holds()
        # Layers and packs are of no use once unpacked, so they last only as long as their jobs.
        self._parcels = Blobs(self.scratch / "parcels", self.scratch)

    def clear_scratch(self) -> None:
        self.scratch.mkdir(exist_ok=True)
        for path in self.scratch.iterdir():
            trees.delete(path)

    def discard(self, path: Path) -> None:
        """At a stroke, so that no half-deleted entry is ever taken for a whole one."""
        with suppress(FileNotFoundError):
            path.rename(self.scratch / f"bin-{fresh_name()}")

    def empty_bin(self) -> None:
        for path in self.scratch.glob("bin-*"):
            trees.delete(path)

    def supply(self, job: Job, backend: Backend, fetch: Fetch, held: ExitStack) -> None:
        """What the job needs stays until `held` is closed."""

        def need(blobs: Blobs, sha256: str) -> None:
            with making(blobs.path(sha256)):
                if not blobs.path(sha256).exists():
                    blobs.add(fetch(sha256), expected=sha256)

        def keep(blobs: Blobs, sha256: str) -> None:
            held.enter_context(self.holds.on(blobs.path(sha256), os.utime))
            need(blobs, sha256)

        def need_parcels(names: list[str], unpacked: Callable[[], bool]) -> None:
            for name in names:
                held.enter_context(self.holds.on(self._parcels.path(name), os.unlink))
            for name in () if unpacked() else names:
                need(self._parcels, name)

        keep(self.configs, job["image_digest"].removeprefix("sha256:"))
        try:
            image = self.image(job["image_digest"])
        except Refused:
            return  # The job's result will say why.
        need_parcels(image.layers, lambda: backend.has_image(image))
        if source := job["source"]:
            folder = self._checkout_folder(source)
            held.enter_context(self.holds.on(folder, os.utime))
            need_parcels([source["pack_sha256"]], folder.exists)
        for item in job["inputs"]:
            keep(self.inputs, item["sha256"])

    def image(self, digest: str) -> Image:
        return Image(self.configs.path(digest.removeprefix("sha256:")))

    def install(self, image: Image, backend: Backend) -> None:
        with making((backend.name, image.name)):
            if not backend.has_image(image):
                layers = [self._parcels.path(layer) for layer in image.layers]
                backend.add_image(image, layers, self.scratch)

    def checkout(self, source: Source) -> sources.Checkout:
        folder = self._checkout_folder(source)
        with making(folder):
            if not folder.exists():
                pack = self._parcels.path(source["pack_sha256"])
                with building(folder, self.scratch) as draft:
                    sources.check_out(pack, source["commit_sha"], draft)
        return sources.Checkout(folder)

    def _checkout_folder(self, source: Source) -> Path:
        return self.sources / f"{source['pack_sha256']}-{source['commit_sha']}"

"""What jobs share: images, checkouts and inputs, each fetched and unpacked once."""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from broker import checkouts, sources, trees
from broker.backends.base import Backend
from broker.blobs import Blobs, building, checked, fresh_name, making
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
        self._folder = folder
        self.scratch = folder / "scratch"
        self.sources = folder / "sources"
        self.configs = Blobs(folder / "configs", self.scratch)
        self.inputs = Blobs(folder / "inputs", self.scratch)
        self.holds = Holds()
        # Layers and packs are of no use once unpacked, so they last only as long as their jobs.
        self._layers = Blobs(self.scratch / "layers", self.scratch)
        self._packs = self.scratch / "packs"

    def clear_scratch(self) -> None:
        self.scratch.mkdir(exist_ok=True)
        for path in self.scratch.iterdir():
            trees.delete(path)

    def discard(self, path: Path) -> None:
        """At a stroke, so that no half-deleted entry is ever taken for a whole one."""
        with suppress(FileNotFoundError):
            path.rename(self.scratch / f"bin-{fresh_name()}")

    def discard_all(self) -> None:
        for name in ("configs", "images", "sources", "inputs"):
            self.discard(self._folder / name)

    def empty_bin(self) -> None:
        for path in self.scratch.glob("bin-*"):
            trees.delete(path)

    def supply(self, job: Job, backend: Backend, fetch: Fetch, held: ExitStack) -> None:
        """What the job needs stays until `held` is closed."""

        def need(path: Path, receive: Callable[[Iterable[bytes], str], None]) -> None:
            with making(path):
                if not path.exists():
                    receive(fetch(path.name), path.name)

        def hold(path: Path, when_free: Callable[[Path], None]) -> None:
            held.enter_context(self.holds.on(path, when_free))

        def keep(blobs: Blobs, sha256: str) -> None:
            hold(blobs.path(sha256), os.utime)
            need(blobs.path(sha256), blobs.add)

        held.callback(self.empty_bin)
        keep(self.configs, job["image_digest"].removeprefix("sha256:"))
        try:
            image = self.image(job["image_digest"])
        except Refused:
            return  # The job's result will say why.
        layers = list(map(self._layers.path, image.layers))
        for layer in layers:
            hold(layer, self.discard)
        for layer in () if backend.has_image(image) else layers:
            need(layer, self._layers.add)
        if source := job["source"]:
            hold(folder := self._checkout_folder(source), os.utime)
            hold(pack := self._packs / source["pack_sha256"], self.discard)
            if not folder.exists():
                need(pack, self._add_pack)
        for item in job["inputs"]:
            keep(self.inputs, item["sha256"])

    def image(self, digest: str) -> Image:
        return Image(self.configs.path(digest.removeprefix("sha256:")))

    def install(self, image: Image, backend: Backend) -> None:
        layers = list(map(self._layers.path, image.layers))
        with making((backend.name, image.name)):
            # If they were not fetched, the back end had the image; asking again takes time.
            if all(map(Path.exists, layers)) and not backend.has_image(image):
                backend.add_image(image, layers, self.scratch)

    def checkout(self, source: Source) -> checkouts.Checkout:
        folder = self._checkout_folder(source)
        with making(folder):
            if not folder.exists():
                pack = self._packs / source["pack_sha256"]
                with building(folder, self.scratch) as draft:
                    sources.check_out(pack, source["commit_sha"], draft)
        return checkouts.load(folder)

    def _add_pack(self, content: Iterable[bytes], sha256: str) -> None:
        with building(self._packs / sha256, self.scratch) as draft:
            sources.index(checked(content, sha256), draft)

    def _checkout_folder(self, source: Source) -> Path:
        return self.sources / f"{source['pack_sha256']}-{source['commit_sha']}"

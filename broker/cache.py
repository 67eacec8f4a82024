"""What jobs share: images, checkouts and inputs, each fetched and unpacked once."""

from collections.abc import Callable, Iterator
from pathlib import Path

from broker import sources, trees
from broker.backends.base import Backend
from broker.blobs import Blobs, building, making
from broker.errors import Refused
from broker.images import Image
from broker.protocol import Job, Source

Fetch = Callable[[str], Iterator[bytes]]


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.scratch = folder / "scratch"
        self.configs = Blobs(folder / "configs", self.scratch)
        self.inputs = Blobs(folder / "inputs", self.scratch)
        # Layers and packs are of no use once unpacked, so they last only as long as the daemon.
        self._parcels = Blobs(self.scratch / "parcels", self.scratch)

    def discard_parcels(self) -> None:
        if any(self.scratch.glob("*")):
            trees.delete(self.scratch)

    def supply(self, job: Job, backend: Backend, fetch: Fetch) -> None:
        def need(blobs: Blobs, sha256: str) -> None:
            with making(blobs.path(sha256)):
                if not blobs.path(sha256).exists():
                    blobs.add(fetch(sha256), expected=sha256)

        need(self.configs, job["image_digest"].removeprefix("sha256:"))
        try:
            image = self.image(job["image_digest"])
        except Refused:
            return  # The job's result will say why.
        if not backend.has_image(image):
            for layer in image.layers:
                need(self._parcels, layer)
        if job["source"] and not self._checkout_folder(job["source"]).exists():
            need(self._parcels, job["source"]["pack_sha256"])
        for item in job["inputs"]:
            need(self.inputs, item["sha256"])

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
        return self._folder / "sources" / f"{source['pack_sha256']}-{source['commit_sha']}"

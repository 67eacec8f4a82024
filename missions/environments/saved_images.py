"""Reads a `docker save` file, in the classic or the OCI layout, into the store."""

import gzip
import hashlib
import json
import platform
import posixpath
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import IO, Any

from django.conf import settings

from evidence import store
from evidence.blobs import CHUNK
from evidence.errors import BadInput, TooLarge
from missions.environments.contents import Layer
from missions.environments.image_config import MAX_CONFIG_BYTES, architecture, parse_config
from missions.sources.teeing import as_stream, store_and_read

MAX_IMAGE_BYTES = 100 << 30
MAX_MEMBERS = 5000
_NOT_AN_IMAGE = (
    "This is not a saved image. Write one with `docker save -o FILE IMAGE`. A root file system "
    "(from `docker export` or debootstrap) needs `docker import` first."
)


@dataclass(frozen=True)
class Manifest:
    config: str
    layers: list[str]
    tags: list[str]


class _Members:
    """The archive's files. Its manifest may come last, so they must be read out of order.

    A plain tar file is read where it lies. Of any other stream, the files go into `spool`.
    """

    def __init__(self, stream: IO[bytes], spool: IO[bytes]) -> None:
        self.files: dict[str, tuple[int, int]] = {}  # offset and size
        self.links: dict[str, str] = {}
        in_place = _is_plain_tar(stream)
        self._holder, total = stream if in_place else spool, 0
        with tarfile.open(
            fileobj=stream, mode="r:" if in_place else "r|*", bufsize=1 << 16
        ) as archive:
            for number, member in enumerate(archive):
                name = posixpath.normpath(member.name)
                total += member.size
                if number > MAX_MEMBERS or member.issparse():
                    raise BadInput(_NOT_AN_IMAGE)
                if total > MAX_IMAGE_BYTES:
                    raise TooLarge(f"An image may hold {MAX_IMAGE_BYTES >> 30} GiB at most.")
                if member.issym():
                    self.links[name] = posixpath.join(posixpath.dirname(name), member.linkname)
                elif member.islnk():
                    self.links[name] = member.linkname
                elif member.isfile() and in_place:
                    self.files[name] = (member.offset_data, member.size)
                elif member.isfile() and (content := archive.extractfile(member)):
                    self.files[name] = (spool.tell(), member.size)
                    shutil.copyfileobj(content, spool, CHUNK)

    def _place(self, name: str) -> tuple[int, int]:
        name = posixpath.normpath(name)
        if place := self.files.get(posixpath.normpath(self.links.get(name, name))):
            return place
        raise BadInput(f"The saved image lacks its file {name!r}. Save it again.")

    def chunks(self, name: str) -> Iterator[bytes]:
        offset, size = self._place(name)
        for start in range(0, size, CHUNK):
            self._holder.seek(offset + start)
            yield self._holder.read(min(CHUNK, size - start))

    def read(self, name: str) -> bytes:
        if self._place(name)[1] > MAX_CONFIG_BYTES:
            raise TooLarge(f"{name!r} in the saved image is too large for a manifest or config.")
        content = b"".join(self.chunks(name))
        named = re.search(r"[0-9a-f]{64}", posixpath.basename(name))
        if named and named[0] != hashlib.sha256(content).hexdigest():
            raise BadInput(f"{name!r} in the saved image does not match its hash. Save it again.")
        return content


def _is_plain_tar(stream: IO[bytes]) -> bool:
    if not stream.seekable():
        return False
    header = stream.read(tarfile.BLOCKSIZE)
    stream.seek(0)
    return header[257:262] == b"ustar"


def _blob(descriptor: dict[str, Any]) -> str:
    return "blobs/" + descriptor["digest"].replace(":", "/")


def _oci_manifests(members: _Members) -> list[Manifest]:
    pending = list(json.loads(members.read("index.json"))["manifests"])
    seen: set[str] = set()
    found = []
    while pending:
        descriptor = pending.pop()
        name, made_for = _blob(descriptor), descriptor.get("platform", {})
        # An index also lists attestations, and platforms that were never pulled.
        if name in seen or name not in members.files or made_for.get("os") == "unknown":
            continue
        seen.add(name)
        document = json.loads(members.read(name))
        if "manifests" in document:
            pending += document["manifests"]
        else:
            layers = [_blob(layer) for layer in document["layers"]]
            found.append((made_for, Manifest(_blob(document["config"]), layers, [])))
    ours = architecture(platform.machine())
    native = [manifest for made_for, manifest in found if made_for.get("architecture") == ours]
    return native or [manifest for _, manifest in found]


def _manifest(members: _Members) -> Manifest:
    try:
        if "manifest.json" in members.files:
            manifests = [
                Manifest(
                    str(entry["Config"]),
                    list(map(str, entry["Layers"])),
                    list(map(str, entry.get("RepoTags") or [])),
                )
                for entry in json.loads(members.read("manifest.json"))
            ]
        else:
            manifests = _oci_manifests(members) if "index.json" in members.files else []
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise BadInput(f"Its manifest cannot be read. {_NOT_AN_IMAGE}") from None
    if not manifests:
        raise BadInput(_NOT_AN_IMAGE)
    if (count := len({manifest.config for manifest in manifests})) > 1:
        raise BadInput(f"This file holds {count} images. Save one, naming it with its tag.")
    return manifests[0]


def _inflated(chunks: Iterator[bytes], room: int) -> Iterator[bytes]:
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if first.startswith(b"\x28\xb5\x2f\xfd"):
        raise BadInput("This image's layers are compressed with zstd. Save it with gzip.")
    if first.startswith(b"\x1f\x8b"):
        chunks = iter(partial(gzip.GzipFile(fileobj=as_stream(chunks)).read, CHUNK), b"")
    for chunk in chunks:
        if (room := room - len(chunk)) < 0:
            raise TooLarge(f"An image may hold {MAX_IMAGE_BYTES >> 30} GiB at most.")
        yield chunk


def store_saved_image(
    stream: IO[bytes], progress: Callable[[str], None]
) -> tuple[str, list[str], Iterator[Layer]]:
    """The image's digest, the tags that it was saved with, and what its layers hold."""
    read: list[Future[Layer]] = []
    with tempfile.TemporaryFile(dir=settings.FORGE_SCRATCH) as spool:
        try:
            members = _Members(stream, spool)
            manifest = _manifest(members)
            document = members.read(manifest.config)
            layers = parse_config(document).layers
            if len(layers) != len(manifest.layers):
                raise BadInput("The saved image's manifest and config list different layers.")
            room = MAX_IMAGE_BYTES
            for number, (name, sha256) in enumerate(zip(manifest.layers, layers, strict=True), 1):
                progress(f"Storing layer {number} of {len(layers)}")
                blob, layer = store_and_read(_inflated(members.chunks(name), room), Layer.read)
                if blob.sha256 != sha256:
                    raise BadInput(
                        f"Layer sha256:{sha256} does not match its hash. Save the image again."
                    )
                room -= blob.size
                read.append(layer)
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BadInput(
                f"This file is cut short or is not a tar file ({error}). Write one with "
                "`docker save -o FILE IMAGE`."
            ) from None
    digest = f"sha256:{store.put_bytes(document).sha256}"
    return digest, manifest.tags, (layer.result() for layer in read)

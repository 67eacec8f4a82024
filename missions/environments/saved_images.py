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
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from django.conf import settings

from evidence import store
from evidence.blobs import CHUNK
from evidence.errors import BadInput, TooLarge
from missions.environments.image_config import MAX_CONFIG_BYTES, architecture, parse_config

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
    """The archive's files, kept under names of our own: its manifest may come last."""

    def __init__(self, stream: IO[bytes], folder: Path) -> None:
        self.files: dict[str, Path] = {}
        self.links: dict[str, str] = {}
        total = 0
        with tarfile.open(fileobj=stream, mode="r|*", bufsize=1 << 16) as archive:
            for number, member in enumerate(archive):
                name = posixpath.normpath(member.name)
                total += member.size
                if number > MAX_MEMBERS:
                    raise BadInput(_NOT_AN_IMAGE)
                if total > MAX_IMAGE_BYTES:
                    raise TooLarge(f"An image may hold {MAX_IMAGE_BYTES >> 30} GiB at most.")
                if member.issym():
                    self.links[name] = posixpath.join(posixpath.dirname(name), member.linkname)
                elif member.islnk():
                    self.links[name] = member.linkname
                elif member.isfile() and (content := archive.extractfile(member)):
                    self.files[name] = folder / str(number)
                    with self.files[name].open("wb") as copy:
                        shutil.copyfileobj(content, copy, CHUNK)

    def path(self, name: str) -> Path:
        name = posixpath.normpath(name)
        if file := self.files.get(posixpath.normpath(self.links.get(name, name))):
            return file
        raise BadInput(f"The saved image lacks its file {name!r}. Save it again.")

    def read(self, name: str) -> bytes:
        if self.path(name).stat().st_size > MAX_CONFIG_BYTES:
            raise TooLarge(f"{name!r} in the saved image is too large for a manifest or config.")
        content = self.path(name).read_bytes()
        named = re.search(r"[0-9a-f]{64}", posixpath.basename(name))
        if named and named[0] != hashlib.sha256(content).hexdigest():
            raise BadInput(f"{name!r} in the saved image does not match its hash. Save it again.")
        return content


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


def _layer_chunks(path: Path, sha256: str, room: int) -> Iterator[bytes]:
    """Raises before its end if the hash differs, so that the store keeps nothing."""
    digest = hashlib.sha256()
    with path.open("rb") as raw:
        magic = raw.peek(4)[:4]
        if magic == b"\x28\xb5\x2f\xfd":
            raise BadInput("This image's layers are compressed with zstd. Save it with gzip.")
        stream = gzip.GzipFile(fileobj=raw) if magic.startswith(b"\x1f\x8b") else raw
        while chunk := stream.read(CHUNK):
            room -= len(chunk)
            if room < 0:
                raise TooLarge(f"An image may hold {MAX_IMAGE_BYTES >> 30} GiB at most.")
            digest.update(chunk)
            yield chunk
    if digest.hexdigest() != sha256:
        raise BadInput(f"Layer sha256:{sha256} does not match its hash. Save the image again.")


def store_saved_image(stream: IO[bytes], progress: Callable[[str], None]) -> tuple[str, list[str]]:
    """The image's digest and the tags that it was saved with."""
    with tempfile.TemporaryDirectory(dir=settings.FORGE_SCRATCH) as folder:
        try:
            members = _Members(stream, Path(folder))
            manifest = _manifest(members)
            document = members.read(manifest.config)
            layers = parse_config(document).layers
            if len(layers) != len(manifest.layers):
                raise BadInput("The saved image's manifest and config list different layers.")
            room = MAX_IMAGE_BYTES
            for number, (name, sha256) in enumerate(zip(manifest.layers, layers, strict=True), 1):
                progress(f"Storing layer {number} of {len(layers)}")
                room -= store.put_chunks(_layer_chunks(members.path(name), sha256, room)).size
        except (tarfile.TarError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise BadInput(
                f"This file is cut short or is not a tar file ({error}). Write one with "
                "`docker save -o FILE IMAGE`."
            ) from None
    return f"sha256:{store.put_bytes(document).sha256}", manifest.tags

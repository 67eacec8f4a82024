"""Registers images. Only registered images run."""

import os
import tarfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

from django.conf import settings

from broker.client import BrokerError
from evidence import store
from evidence.errors import BadInput
from missions import sandbox
from missions.environments import remembered
from missions.environments.contents import Layer, combined
from missions.environments.image_config import DIGEST, MAX_CONFIG_BYTES, parse_config
from missions.environments.request import checked_reference
from missions.environments.saved_images import store_saved_image
from missions.models import Image
from missions.sources.teeing import as_stream

Progress = Callable[[str], None]


def add(ref_or_tar: str, progress: Progress) -> Image:
    path = Path(ref_or_tar).expanduser()
    looks_like_a_file = ref_or_tar.startswith(("/", ".", "~")) or ref_or_tar.endswith(
        (".tar", ".tar.gz", ".tgz", ".tar.xz")
    )
    if not looks_like_a_file and not os.path.isfile(path):
        return add_reference(ref_or_tar, progress)
    try:
        stream = path.open("rb")
    except OSError as error:
        raise BadInput(f"Cannot read {ref_or_tar}: {error.strerror}.") from None
    with stream:
        image, tags = _add_archive(stream, path.name, progress)
    for tag in tags:
        remembered.keep(remembered.reference_key(tag), image)
    return image


def add_archive(stream: IO[bytes], label: str, progress: Progress) -> Image:
    """An upload's tags name no base: it could call itself `python:3.12`, and stand in for it."""
    return _add_archive(stream, label, progress)[0]


def _add_archive(stream: IO[bytes], label: str, progress: Progress) -> tuple[Image, list[str]]:
    progress(f"Reading {label}")
    digest, tags, layers = store_saved_image(stream, progress)
    return register(digest, tags[0] if tags and tags[0].isprintable() else label, layers), tags


def add_reference(ref: str, progress: Progress) -> Image:
    try:
        checked_reference(ref)
    except ValueError as error:
        raise BadInput(str(error)) from None
    progress(f"Fetching {ref}")
    try:
        chunks = sandbox.broker().save_image(ref, pull=not settings.FORGE_OFFLINE)
        digest, _, layers = store_saved_image(as_stream(chunks), progress)
    except BrokerError as error:
        raise BadInput(str(error)) from error
    image = register(digest, ref, layers)
    remembered.keep(remembered.reference_key(ref), image)
    return image


def register(digest: str, label: str, layers: Iterable[Layer] | None = None) -> Image:
    """The config and the layers are in the store already, and may come from a stranger.

    `layers` is what was read from them as they went in, if anything was.
    """
    if not DIGEST.fullmatch(digest):
        raise BadInput(f"{digest!r} is not an image digest: `sha256:` and 64 hex digits.")
    if known := Image.objects.filter(pk=digest).first():
        return known
    name = digest.removeprefix("sha256:")
    if not store.keep(name) or store.size(name) > MAX_CONFIG_BYTES:
        raise BadInput(f"The config of image {digest} is missing, or too large to be one.")
    config = parse_config(store.read_bytes(name))
    if missing := [layer for layer in config.layers if not store.keep(layer)]:
        raise BadInput(f"Image {digest} lacks its layer sha256:{missing[0]}.")
    layers = layers or map(Layer.read, map(store.open_blob, config.layers))
    try:
        contents = combined(layers, config.search_path)
    except tarfile.TarError as error:
        raise BadInput(f"A layer of image {digest} is not a tar file: {error}.") from None
    fields = {
        "label": label,
        "platform": f"{config.os}/{config.architecture}",
        "layers": config.layers,
        "size": sum(map(store.size, config.layers)),
        "packages": contents.packages,
        "python_version": contents.python_version,
    }
    return Image.objects.get_or_create(digest=digest, defaults=fields)[0]

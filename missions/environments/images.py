"""Registers images. Only registered images run."""

import re
import tarfile
from collections.abc import Callable
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from evidence import store
from evidence.errors import BadInput
from missions.environments.contents import read_contents
from missions.models import Image

Progress = Callable[[str], None]

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
MAX_CONFIG_BYTES = 8 << 20
_Word = Annotated[str, StringConstraints(pattern=r"^[a-z0-9_]{1,20}$")]


class _Rootfs(BaseModel):
    diff_ids: list[Annotated[str, StringConstraints(pattern=f"^{DIGEST.pattern}$")]] = Field(
        min_length=1, max_length=256
    )


class _Runtime(BaseModel):
    Env: list[str] | None = None


class Config(BaseModel):
    os: _Word
    architecture: _Word
    rootfs: _Rootfs
    config: _Runtime | None = None

    @property
    def layers(self) -> list[str]:
        return [diff_id.removeprefix("sha256:") for diff_id in self.rootfs.diff_ids]

    @property
    def search_path(self) -> list[str]:
        env = dict(line.partition("=")[::2] for line in (self.config and self.config.Env) or [])
        return env.get("PATH", "/usr/local/bin:/usr/bin:/bin").split(":")


def parse_config(document: bytes) -> Config:
    try:
        config = Config.model_validate_json(document)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the whole"
        raise BadInput(f"The image's config is not valid ({place}: {problem['msg']}).") from None
    if config.os != "linux":
        raise BadInput(f"This image is for {config.os}. Experiments run in Linux images only.")
    return config


def register(digest: str, label: str) -> Image:
    """The config and the layers are in the store already, and may come from a stranger."""
    if not DIGEST.fullmatch(digest):
        raise BadInput(f"{digest!r} is not an image digest: `sha256:` and 64 hex digits.")
    if known := Image.objects.filter(pk=digest).first():
        return known
    name = digest.removeprefix("sha256:")
    if not store.exists(name) or store.size(name) > MAX_CONFIG_BYTES:
        raise BadInput(f"The config of image {digest} is missing, or too large to be one.")
    config = parse_config(store.read_bytes(name))
    if missing := [layer for layer in config.layers if not store.exists(layer)]:
        raise BadInput(f"Image {digest} lacks its layer sha256:{missing[0]}.")
    try:
        contents = read_contents(map(store.open_blob, config.layers), config.search_path)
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

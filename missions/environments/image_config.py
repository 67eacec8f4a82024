"""The parts of an OCI image config that Forge relies on."""

import re
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from evidence.errors import BadInput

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


def architecture(machine: str) -> str:
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)

"""The image that packages are added to, when a request names none."""

import json
import sys
from collections.abc import Iterable
from functools import partial

from django.conf import settings

from evidence import store
from evidence.errors import Refusal
from missions import sandbox
from missions.environments import pythons, remembered
from missions.environments.assemble import assemble_base
from missions.environments.errors import NoSuchPython
from missions.environments.host_compiler import compiler_layer
from missions.environments.images import Progress, add_reference, register
from missions.environments.layers import Layer, config_with
from missions.models import Image

OFFICIAL = "python"


def _put(chunks: Iterable[bytes]) -> str:
    return store.put_chunks(chunks).sha256


def extended(base: Image, layers: list[Layer], label: str, env: Iterable[str] = ()) -> Image:
    config = json.loads(store.read_bytes(base.digest.removeprefix("sha256:")))
    runtime = config.get("config") or {}
    # A later line wins, so the base keeps its own settings.
    lines = {line.partition("=")[0]: line for line in [*env, *(runtime.get("Env") or [])]}
    config["config"] = runtime | {"Env": list(lines.values())}
    added = [_put(layer.chunks()) for layer in layers if layer.entries]
    return register(f"sha256:{_put([config_with(config, added)])}", label) if added else base


def _has_docker() -> bool:
    with sandbox.reporting_faults() as broker:
        return broker.status()["backend"] == "docker"


def may_pull() -> bool:
    return not settings.FORGE_OFFLINE and _has_docker()


def python_base(version: str, compiler: bool, progress: Progress) -> Image:
    """The two are remembered apart, so that one failed pull does not settle it for good."""
    if _has_docker():
        # The full official image is the slim one with compilers and headers.
        reference = f"{OFFICIAL}:{version}" + ("" if compiler else "-slim")
        pull = partial(add_reference, reference, progress)
        try:
            return remembered.once(remembered.key("base", version, compiler), pull, progress)
        except Refusal:
            progress(f"{reference} is not in reach")
    base = _assembled(version, progress)

    def with_a_compiler() -> Image:
        progress("Adding this machine's C and C++ compilers")
        return extended(base, [compiler_layer()], f"{base.label} with a compiler")

    key = remembered.key("compiler", base.digest)
    return remembered.once(key, with_a_compiler, progress) if compiler else base


def _assembled(version: str, progress: Progress) -> Image:
    def make() -> Image:
        python = pythons.find(version) if sys.platform == "linux" else None
        if python is None:
            raise NoSuchPython(
                f"Python {version} is neither in reach as a Docker image nor installed for Linux "
                f"here (found: {', '.join(pythons.installed_minors())}). Install it with "
                f"`uv python install {version}` or `pyenv install {version}`, or name a base."
            )
        progress(f"Assembling a base from this machine's Python {python.version}")
        return register(assemble_base(python, _put), f"Python {python.version}")

    return remembered.once(remembered.key("assembled", version), make, progress)

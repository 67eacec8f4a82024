"""Choosing a back end. Each is imported and probed when first asked for."""

import hashlib
import json
import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from broker.blobs import making
from broker.errors import BrokerError, NoSandbox

if TYPE_CHECKING:
    from broker.backends.base import Backend
    from broker.backends.bubblewrap import Bubblewrap
    from broker.backends.docker_engine import Engine

_NAMES = ("docker", "bubblewrap")


def owner_of(folder: Path) -> str:
    """Marks this folder's sandboxes and images. A copy of the folder gets another mark."""
    identity = os.fsencode(f"{folder}:{folder.stat().st_ino}")
    return f"forge-{hashlib.sha256(identity).hexdigest()[:16]}"


class Backends:
    def __init__(self, folder: Path, only: str = "auto") -> None:
        self._folder, self._only = folder, only
        self._owner = owner_of(folder)
        self._docker: Engine | None = None
        self._bubblewrap: Bubblewrap | None = None

    def named(self, name: str) -> "Backend":
        if name not in _NAMES:
            raise NoSandbox(f"FORGE_SANDBOX is {name!r}. Set it to auto, docker or bubblewrap.")
        return self._engine().for_jobs() if name == "docker" else self._bwrap()

    def in_use(self) -> list[str]:
        return [backend.name for backend in (self._docker, self._bubblewrap) if backend]

    def available(self) -> list["Backend"]:
        found = []
        for name in _NAMES:
            with suppress(NoSandbox):
                found.append(self.named(name))
        return found

    def choose(self, asked: str) -> "Backend":
        name = self._only if asked == "auto" else asked
        if self._only not in ("auto", name):
            raise NoSandbox(f"This broker runs only {self._only}. Set FORGE_SANDBOX=auto.")
        if name != "auto":
            return self.named(name)
        reasons = []
        for candidate in _NAMES:
            try:
                return self.named(candidate)
            except NoSandbox as error:
                reasons.append(str(error))
        raise NoSandbox(
            " ".join(["No sandbox works here, and nothing runs without one.", *reasons])
        )

    def save_image(self, reference: str, pull: bool) -> Iterator[bytes]:
        try:
            engine = self._engine()
        except NoSandbox as error:
            raise BrokerError(
                f"{error} Without Docker, {reference} can be added from a `docker save` file, "
                "or `forge image build` can make an image."
            ) from error
        return engine.save_image(reference, pull)

    def _engine(self) -> "Engine":
        address = _answering_engine()
        with making("docker"):
            if not self._docker:
                from broker.backends.docker_engine import Engine

                self._docker = Engine(address, self._folder, self._owner)
            return self._docker

    def _bwrap(self) -> "Bubblewrap":
        with making("bubblewrap"):
            if not self._bubblewrap:
                from broker.backends.bubblewrap import Bubblewrap

                self._bubblewrap = Bubblewrap(self._folder, self._owner)
            return self._bubblewrap


def _answering_engine() -> str:
    """Found without the SDK, whose import would cost a machine without Docker 0.15 s."""
    address = os.environ.get("DOCKER_HOST") or _context_address() or "unix:///var/run/docker.sock"
    if not address.startswith("unix://"):
        raise NoSandbox(
            "The Docker engine in use is not on a local socket, so it cannot share folders. "
            "Unset DOCKER_HOST, or choose a local engine with `docker context use`."
        )
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(2)
        try:
            probe.connect(address.removeprefix("unix://"))
        except PermissionError as error:
            raise NoSandbox("This user may not use Docker: join the `docker` group.") from error
        except OSError as error:
            raise NoSandbox(f"No Docker engine answers at {address}: start Docker.") from error
    return address


def _context_address() -> str | None:
    folder = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"))
    with suppress(OSError, ValueError, KeyError):
        name = os.environ.get("DOCKER_CONTEXT")
        name = name or json.loads((folder / "config.json").read_bytes())["currentContext"]
        meta = folder / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
        return json.loads(meta.read_bytes())["Endpoints"]["docker"]["Host"]
    return None

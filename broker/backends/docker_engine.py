"""The Docker back end."""

import hashlib
import json
import os
import shutil
import socket
import sys
import tarfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from docker import APIClient
from docker.errors import DockerException, NotFound
from docker.utils import version_lt

from broker import cgroups, layout, machine
from broker.backends import seccomp
from broker.backends.base import ENFORCED_BY_THE_BROKER, Launch
from broker.backends.docker_box import JOB_LABEL, OWNER_LABEL, DockerBox, engine_faults
from broker.blobs import chunks
from broker.errors import BrokerError, NoSandbox
from broker.images import Image, top_layer
from broker.layers import check
from broker.wire import CHUNK

_REPOSITORY = "research-forge-sandbox"


class Engine:
    name: Literal["docker", "bubblewrap"] = "docker"

    def __init__(self, address: str, folder: Path, owner: str) -> None:
        try:
            self._api = APIClient(address, timeout=10, max_pool_size=32)
            self._api.trust_env = False  # Looking for proxies costs a millisecond a request.
            self._info = info = self._api.info()
        except (DockerException, OSError) as error:
            raise NoSandbox(f"The Docker engine does not answer ({error}): restart it.") from error
        self._api.timeout = 600  # Loading a large image is silent for long.
        self._address, self._owner = address, owner
        self._hosts = folder / "hosts"
        self._hosts.write_text(layout.HOSTS)
        self.version = info["ServerVersion"]
        self.platform = machine.platform(info["Architecture"])
        self.cpus = info["NCPU"]
        self.memory_mb = info["MemTotal"] // layout.MB
        hook = shutil.which("nvidia-container-runtime-hook")
        self.gpus = bool(hook or "nvidia" in info["Runtimes"])
        self._beside_us = info["Name"] == os.uname().nodename and _shows_its_processes(address)
        # An older engine's own profile allows vsock, which the network namespace does not hold.
        old = version_lt(self._api.api_version, "1.42")
        self._security = [f"seccomp={seccomp.docker_profile()}"] if old else []
        self.enforced = ENFORCED_BY_THE_BROKER | {
            "network": "namespace with loopback only",
            "user": "not root, inside or on the host",
            "capabilities": "none",
            "privileges": "no_new_privs",
            "seccomp": "deny list" if old else "the engine's profile",
            "image": "read-only mount",
            "memory": "cgroup",
            "processes": "cgroup" if self._beside_us else "cgroup; a refused fork is not seen",
            "cpus": "cgroup" if info["CpuCfsQuota"] else "not enforced",
        }

    def for_jobs(self) -> "Engine":
        options = ",".join(self._info["SecurityOptions"] or [])
        lacks = {
            "does not run Linux containers": self._info["OSType"] != "linux",
            "has no seccomp filter": "name=seccomp" not in options or "unconfined" in options,
            "cannot limit memory": not self._info["MemoryLimit"],
            "cannot limit processes": not self._info["PidsLimit"],
            "remaps users, so it cannot share a workspace": "name=rootless" in options
            or "name=userns" in options,
        }
        for lack, found in lacks.items():
            if found:
                raise NoSandbox(f"This Docker engine {lack}: set FORGE_SANDBOX=bubblewrap.")
        return self

    def has_image(self, image: Image) -> bool:
        with engine_faults():
            if self._holds(self._tag(image.name)):
                return True
            for loaded in self._api.images(f"{_REPOSITORY}:{image.name}-*", quiet=True):
                with suppress(NotFound):  # The other broker has just evicted it.
                    return self._api.tag(loaded, *self._tag(image.name).split(":"))
            return False

    def add_image(self, image: Image, layers: list[Path], scratch: Path) -> None:
        for layer in layers:
            with layer.open("rb") as file:
                check(file)
        with engine_faults():
            for line in self._api.load_image(
                _archive(image, layers, self._tag(image.name)), quiet=True
            ):
                if "error" in line:
                    raise BrokerError(f"Docker could not load the image: {line['error']}")

    def images(self) -> dict[str, int]:
        prefix, _, suffix = self._tag("*").partition("*")
        with engine_faults():
            return {
                tag.removeprefix(prefix).removesuffix(suffix): image["Size"]
                for image in self._api.images(self._tag("*"))
                for tag in image["RepoTags"]
                if tag.endswith(suffix)
            }

    def remove_image(self, name: str, discard: Callable[[Path], None]) -> None:
        with engine_faults(), suppress(NotFound):
            self._api.remove_image(self._tag(name))

    def sees_mount(self, path: Path) -> bool:
        return self._beside_us and os.path.exists(f"/proc/{_pid_of(self._address)}/root{path}")

    def box(self, launch: Launch) -> DockerBox:
        return DockerBox(
            self._api,
            self._tag(launch.image.name),
            launch,
            owner=self._owner,
            hosts=self._hosts,
            beside_us=self._beside_us,
            limits_cpus=self._info["CpuCfsQuota"],
            security=self._security,
        )

    def reap(self, is_live: Callable[[str], bool]) -> None:
        with engine_faults():
            ours = {"label": f"{OWNER_LABEL}={self._owner}"}
            for container in self._api.containers(all=True, filters=ours):
                if not is_live(container["Labels"].get(JOB_LABEL)):
                    with suppress(DockerException):  # Its removal is under way already.
                        self._api.remove_container(container, force=True)

    def save_image(self, reference: str, pull: bool) -> Iterator[bytes]:
        advice = "Check the name and `docker pull` it, or add a `docker save` file instead."
        try:
            if not self._holds(reference):
                if not pull:
                    raise BrokerError(
                        f"Docker has no image {reference}, and may not pull. {advice}"
                    )
                for line in self._api.pull(reference, stream=True, decode=True):
                    if "error" in line:
                        raise DockerException(line["error"])
            # By id: a name without a tag would save every tag of it.
            yield from self._api.get_image(self._api.inspect_image(reference)["Id"], CHUNK)
        except (DockerException, OSError) as error:
            cause = getattr(error, "explanation", None) or error
            raise BrokerError(f"Docker cannot get {reference} ({cause}). {advice}") from error

    def _tag(self, name: str) -> str:
        """Each broker has a tag of its own, and the engine keeps an image until its last goes."""
        return f"{_REPOSITORY}:{name}-{self._owner}"

    def _holds(self, reference: str) -> bool:
        with suppress(NotFound):
            return bool(self._api.inspect_image(reference))
        return False


def _pid_of(address: str) -> int:
    """Of the process that listens there, or 0 if it is out of our sight."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.connect(address.removeprefix("unix://"))
        return probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)


def _shows_its_processes(address: str) -> bool:
    """An engine in a virtual machine does not, nor one outside the container that we are in."""
    if sys.platform != "linux":
        return False
    with suppress(OSError):
        groups = [*cgroups.of(_pid_of(address)).values(), *cgroups.of(os.getpid()).values()]
        return bool(groups) and all(group.exists() and ".." not in group.parts for group in groups)
    return False


def _archive(image: Image, layers: list[Path], tag: str) -> Iterator[bytes]:
    """A `docker save` tar whose config holds no ENTRYPOINT, USER, VOLUME or HEALTHCHECK."""
    top = top_layer()
    names = [*image.layers, hashlib.sha256(top).hexdigest()]
    config = {
        "os": image.os,
        "architecture": image.architecture,
        "config": {},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{name}" for name in names]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [tag], "Layers": names}]
    members: dict[str, bytes | Path] = {layer.name: layer for layer in layers}
    members |= {
        names[-1]: top,
        "config.json": json.dumps(config).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }
    for name, content in members.items():
        header = tarfile.TarInfo(name)
        header.size = len(content) if isinstance(content, bytes) else content.stat().st_size
        yield header.tobuf()
        if isinstance(content, bytes):
            yield content
        else:
            with content.open("rb") as file:
                yield from chunks(file)
        if padding := -header.size % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)

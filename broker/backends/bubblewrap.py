"""The bubblewrap back end: no engine and no root needed."""

import io
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from broker import cgroups, layout, machine, trees
from broker.backends import seccomp
from broker.backends.base import ENFORCED_BY_THE_BROKER, Launch
from broker.backends.bubblewrap_box import ISOLATION, BubblewrapBox, Tools
from broker.blobs import building, fresh_name
from broker.errors import NoSandbox, Refused
from broker.images import Image, top_layer
from broker.protocol import Limits


class Bubblewrap:
    name: Literal["docker", "bubblewrap"] = "bubblewrap"
    gpus = False

    def __init__(self, folder: Path, owner: str) -> None:
        if sys.platform != "linux":
            raise NoSandbox("bubblewrap runs only on Linux.")
        bwrap = _find("bwrap", "bubblewrap")
        setpriv = _find("setpriv", "util-linux") if layout.AS_ROOT else None
        self.version = subprocess.check_output([bwrap, "--version"], text=True).split()[-1]
        sizes_tmpfs = tuple(map(int, self.version.split(".")[:2])) >= (0, 7)
        self._tools = Tools(bwrap, setpriv, seccomp.program(), sizes_tmpfs, owner)
        self._images, self._owner = folder / "images", owner
        self.platform = machine.platform(os.uname().machine)
        self.cpus = len(os.sched_getaffinity(0))
        self.memory_mb = machine.memory_mb()
        self._try_a_sandbox()
        self._cgroups = self._usable_cgroups()
        self.enforced = ENFORCED_BY_THE_BROKER | {
            "network": "namespace with loopback only",
            "user": "not root, inside or on the host",
            "capabilities": "none",
            "privileges": "no_new_privs",
            "seccomp": "deny list",
            "image": "read-only mount",
            "memory": "cgroup" if self._cgroups else "watchdog",
            "processes": "cgroup" if self._cgroups else "watchdog, and an rlimit above it",
            "cpus": "cgroup" if "cpu" in self._cgroups else "affinity, which a program can undo",
        }

    def has_image(self, image: Image) -> bool:
        return (self._images / image.name).exists()

    def add_image(self, image: Image, layers: list[Path], scratch: Path) -> None:
        from broker.layers import apply

        with building(self._images / image.name, scratch) as root:
            for layer in layers:
                with layer.open("rb") as file:
                    apply(file, str(root))
            apply(io.BytesIO(top_layer()), str(root))

    def images(self) -> dict[str, int]:
        return {root.name: trees.size(root) for root in self._images.glob("*")}

    def remove_image(self, name: str, discard: Callable[[Path], None]) -> None:
        discard(self._images / name)

    def sees_mount(self, path: Path) -> bool:
        return True

    def box(self, launch: Launch) -> BubblewrapBox:
        if launch.limits["gpus"]:
            raise Refused("GPUs need the Docker back end. Set FORGE_SANDBOX=docker.")
        group = self._group(self._cgroups, launch.job) if self._cgroups else None
        return BubblewrapBox(self._tools, self._images / launch.image.name, launch, group)

    def reap(self, is_live: Callable[[str], bool]) -> None:
        import psutil

        def orphaned(mark: str) -> bool:
            owner, _, rest = mark.partition(".")
            return owner == self._owner and not is_live(rest.partition(".")[0])

        # They die with their daemon, unless it died in the instant before they asked to.
        for process in psutil.process_iter(["name", "cmdline"]):
            if process.info["name"] == "bwrap" and any(
                map(orphaned, process.info["cmdline"] or [])
            ):
                with suppress(psutil.Error):
                    process.kill()
        deadline = time.monotonic() + 2
        for parent in self._cgroups.values():
            for name in filter(orphaned, os.listdir(parent)):
                group = cgroups.Group(self._cgroups, name)
                while not group.remove() and time.monotonic() < deadline:
                    time.sleep(0.01)

    def _group(self, under: dict[str, Path], job: str) -> cgroups.Group:
        return cgroups.Group(under, f"{self._owner}.{job}.{fresh_name()}")

    def _try_a_sandbox(self) -> None:
        bwrap = self._tools.bwrap
        command = [bwrap, *ISOLATION, "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
        command = [*self._tools.as_sandbox_user([]), *command, "/bin/sh", "-c", ":"]
        trial = subprocess.run(command, capture_output=True, text=True, env={})
        if trial.returncode:
            raise NoSandbox(
                f"bubblewrap cannot make a sandbox here ({trial.stderr.strip()}). It needs "
                "unprivileged user namespaces: allow them (on Ubuntu, with an AppArmor profile "
                "for bwrap), or use Docker."
            )

    def _usable_cgroups(self) -> dict[str, Path]:
        limits = Limits(
            timeout_seconds=1,
            cpus=self.cpus,
            memory_mb=64,
            disk_mb=0,
            processes=8,
            gpus=0,
            log_bytes=0,
            output_bytes=0,
        )
        under = cgroups.parents()
        # A CPU quota above an ancestor's is an error, so that controller may have to go.
        for attempt in (under, {name: under[name] for name in under if name != "cpu"}):
            group = self._group(attempt, "trial")
            try:
                if attempt and all(os.access(f, os.W_OK) for f in group.create(limits, 0)):
                    return attempt
            except OSError:
                continue
            finally:
                group.remove()
        return {}


def _find(program: str, package: str) -> str:
    if path := shutil.which(program):
        return path
    raise NoSandbox(f"{program} is not installed: `sudo apt install {package}`, or the like.")

"""Control groups, version 1 or 2: reading any group's counters, and making groups of our own."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from broker import layout
from broker.protocol import Limits, Stop

ROOT = Path("/sys/fs/cgroup")
_CONTROLLERS = ("memory", "pids", "cpu")
_CPU_PERIOD = 100_000


@cache
def _unified() -> bool:
    return (ROOT / "cgroup.controllers").exists()


def mount(controller: str) -> Path:
    return ROOT if _unified() else ROOT / controller


def limit_hit(groups: dict[str, Path]) -> Stop | None:
    """Whether the kernel has killed a process for memory, or refused a fork."""
    events = "memory.events" if _unified() else "memory.oom_control"
    if _counted(groups["memory"] / events, "oom_kill"):
        return "memory"
    return "processes" if _counted(groups["pids"] / "pids.events", "max") else None


def _counted(file: Path, counter: str) -> bool:
    try:
        return bool(re.search(rf"^{counter} [1-9]", file.read_text(), re.MULTILINE))
    except OSError:  # The group is not there yet, or no longer.
        return False


def of(pid: int) -> dict[str, Path]:
    """The process's group for each controller."""
    groups = {}
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, names, path = line.split(":", 2)
        for controller in _CONTROLLERS:
            if not names if _unified() else controller in names.split(","):
                groups[controller] = mount(controller) / path.lstrip("/")
    return groups


def parents() -> dict[str, Path]:
    """For each controller, the group under which this process may make groups, if any."""
    found = {}
    with suppress(FileNotFoundError):
        for controller, group in of(os.getpid()).items():
            if _unified():
                # In version 2 a group with processes cannot have limited children.
                group = group if group == ROOT else group.parent
                if controller not in (group / "cgroup.subtree_control").read_text().split():
                    continue
            if os.access(group, os.W_OK):
                found[controller] = group
    return found if {"memory", "pids"} <= found.keys() else {}


class Group:
    def __init__(self, under: dict[str, Path], name: str) -> None:
        self.folders = {controller: parent / name for controller, parent in under.items()}

    def create(self, limits: Limits, own_processes: int) -> list[Path]:
        """Returns the files to which a process writes 0 to join."""
        memory, quota = limits["memory_mb"] * layout.MB, int(limits["cpus"] * _CPU_PERIOD)
        quota = max(quota, 1000)
        settings: dict[str, object] = {"pids.max": limits["processes"] + own_processes}
        if _unified():
            settings |= {"memory.max": memory, "memory.swap.max": 0, "cpu.max": quota}
        else:
            settings |= {
                "memory.limit_in_bytes": memory,
                "memory.memsw.limit_in_bytes": memory,
                "cpu.cfs_quota_us": quota,
            }
        for folder in self.folders.values():
            folder.mkdir(exist_ok=True)
        for name, value in settings.items():
            group = self.folders.get(name.partition(".")[0])
            # A kernel that does not account for swap has no file for it.
            if group and ("sw" not in name or (group / name).exists()):
                (group / name).write_text(str(value))
        # Moving one thread spares version 1 a machine-wide lock, which takes milliseconds.
        entry = "cgroup.procs" if _unified() else "tasks"
        return [folder / entry for folder in set(self.folders.values())]

    def remove(self) -> bool:
        """False while a process is still on its way out."""
        for folder in self.folders.values():
            with suppress(OSError):
                folder.rmdir()
        return not any(folder.exists() for folder in self.folders.values())

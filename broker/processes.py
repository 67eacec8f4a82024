"""A sandbox's processes, seen from outside through the sandbox's own /proc."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from broker.protocol import Stop


class Processes:
    def __init__(self) -> None:
        self.init: int | None = None  # the host's pid of the sandbox's first process

    def unlinked_bytes(self, devices: set[int]) -> int:
        """Held on those file systems by files that are deleted but still open."""
        return sum(size for (holder, _), size in self._unlinked().items() if holder in devices)

    def limit_hit(self, tasks: int, memory_bytes: int, disks: set[int]) -> Stop | None:
        statuses = {folder: _numbers(_read(folder / "status")) for folder in self._folders()}
        if sum(status.get("Threads", 0) for status in statuses.values()) > tasks:
            return "processes"
        # A reading is not atomic, and a fork can spoil it, so it takes three.
        if all(self._memory_over(statuses, memory_bytes, disks) for _ in range(3)):
            return "memory"
        return None

    def _memory_over(
        self, statuses: dict[Path, dict[str, int]], limit: int, disks: set[int]
    ) -> bool:
        files = self._memory_files(disks) if statuses else 0
        resident = sum(s.get("RssAnon", 0) + s.get("RssShmem", 0) for s in statuses.values())
        if resident * 1024 + files <= limit:
            return False
        # Resident sizes count a shared page once for each sharer; the dearer Pss does not.
        # A child of vfork shows its parent's very figures, so equal ones count once.
        private = shared = 0
        for rollup in {_read(folder / "smaps_rollup") for folder in self._folders()}:
            sizes = _numbers(rollup)
            private += sizes.get("Pss_Anon", sizes.get("Pss", 0))
            shared += sizes.get("Pss_Shmem", 0)
        return private * 1024 + max(shared * 1024, files) > limit

    def _memory_files(self, disks: set[int]) -> int:
        with suppress(OSError):
            shm = f"/proc/{self.init}/root/dev/shm"
            usage, counted = os.statvfs(shm), (*disks, os.stat(shm).st_dev)
            memfds = (size for (at, _), size in self._unlinked().items() if at not in counted)
            return (usage.f_blocks - usage.f_bfree) * usage.f_frsize + sum(memfds)
        return 0

    def _unlinked(self) -> dict[tuple[int, int], int]:
        sizes = {}
        for folder in self._folders():
            with suppress(OSError):
                for number in os.listdir(folder / "fd"):
                    with suppress(OSError):
                        status = os.stat(f"{folder}/fd/{number}")
                        if stat.S_ISREG(status.st_mode) and not status.st_nlink:
                            sizes[status.st_dev, status.st_ino] = status.st_blocks * 512
        return sizes

    def _folders(self) -> list[Path]:
        proc = Path(f"/proc/{self.init}/root/proc")
        with suppress(OSError):
            # While the sandbox is being built, this path can lead to the host's /proc.
            if self.init and (proc / "1/ns/pid").samefile(f"/proc/{self.init}/ns/pid"):
                return [proc / name for name in os.listdir(proc) if name.isdigit()]
        return []


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:  # The process has ended.
        return ""


def _numbers(text: str) -> dict[str, int]:
    rows = (line.split() for line in text.split("\n"))
    return {row[0][:-1]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}

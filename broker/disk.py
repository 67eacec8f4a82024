"""How much a job has added to its folders."""

import os
import time
from pathlib import Path

from broker import layout, trees
from broker.errors import BrokerError
from broker.processes import Processes

_SECONDS_BETWEEN_WALKS = 0.1
_BLOCK = 4096  # Even an empty file costs an inode.


class DiskBudget:
    def __init__(self, folder: Path, megabytes: int) -> None:
        self._folder = folder
        self._device = folder.stat().st_dev
        self._room = megabytes * layout.MB
        self._ceiling = self._used() + self._room
        self._free = self._free_bytes()
        self._next_walk = time.monotonic() + _SECONDS_BETWEEN_WALKS

    def exceeded_now(self, processes: Processes) -> bool:
        """Walks rarely, unless the file system has shrunk by more than the job had left."""
        began, free = time.monotonic(), self._free_bytes()
        if began < self._next_walk and self._free - free <= self._room:
            return False
        exceeded = self.exceeded(processes.unlinked_bytes(self._device))
        self._free = free
        self._next_walk = began + max(_SECONDS_BETWEEN_WALKS, 50 * (time.monotonic() - began))
        return exceeded

    def exceeded(self, unlinked_bytes: int = 0) -> bool:
        try:
            self._room = self._ceiling - self._used() - unlinked_bytes
        except trees.TooDeep:
            return True
        return self._room < 0

    def check_host(self) -> None:
        if self._free_bytes() < layout.MB:
            raise BrokerError("The disk that holds FORGE_HOME is full. Free some space.")

    def _used(self) -> int:
        # By inode, so that neither a hard link nor a file renamed under the walk counts twice.
        sizes = {
            status.st_ino: max(status.st_blocks * 512, _BLOCK)
            for _, status in trees.walk(self._folder)
        }
        return sum(sizes.values())

    def _free_bytes(self) -> int:
        status = os.statvfs(self._folder)
        return status.f_bavail * status.f_frsize

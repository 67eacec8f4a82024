"""How much a job has added to its folders, and whether the host had room for it."""

import time

from broker import layout, trees
from broker.processes import Processes
from broker.space import Space
from broker.workspace import Workspace

_SECONDS_BETWEEN_WALKS = 0.1


class DiskBudget:
    def __init__(self, workspace: Workspace, megabytes: int) -> None:
        self._folder, self._used = workspace.folder, workspace.disk_bytes
        self._devices = {path.stat().st_dev for path in (workspace.folder, workspace.root)}
        self._allowance = self._room = megabytes * layout.MB
        self._ceiling = self._used() + self._room
        self._free = self._least_free = Space(self._folder).free
        self.host_was_full = False
        self._next_walk = time.monotonic() + _SECONDS_BETWEEN_WALKS

    def exceeded_now(self, processes: Processes) -> bool:
        """Walks rarely, unless the file system has shrunk by more than the job had left."""
        began, free = time.monotonic(), Space(self._folder).free
        if began < self._next_walk and self._free - free <= self._room:
            return False
        exceeded = self.exceeded(processes.unlinked_bytes(self._devices))
        self._free = free
        self._next_walk = began + max(_SECONDS_BETWEEN_WALKS, 50 * (time.monotonic() - began))
        return exceeded

    def exceeded(self, unlinked_bytes: int = 0) -> bool:
        try:
            self._room = self._ceiling - self._used() - unlinked_bytes
        except trees.TooDeep:
            return True
        return self._room < 0

    def look_at_host(self) -> Space:
        space = Space(self._folder)
        self._least_free = min(self._least_free, space.free)
        self.host_was_full |= space.full
        return space

    def hear(self, last_words: bytes) -> None:
        """One large allocation can fail, as can a write over quota, with no look seeing it."""
        short = self._least_free < self._allowance
        self.host_was_full |= short and b"No space left on device" in last_words
        self.host_was_full |= b"Disk quota exceeded" in last_words

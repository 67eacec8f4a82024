"""Whether the broker's own disk is full. That is our fault, never an experiment's."""

import os
from pathlib import Path

from broker import layout

_FEWEST_INODES = 16
_FASTEST_WRITER = 4000 * layout.MB  # a second


class Space:
    """The file system at one moment."""

    def __init__(self, folder: Path) -> None:
        status = os.statvfs(folder)
        self.free = status.f_bavail * status.f_frsize
        # A write can fail, and be undone, between two looks. So nearly full counts as full.
        margin = min(max(status.f_blocks * status.f_frsize // 100, layout.MB), 256 * layout.MB)
        self.full = self.free < margin or bool(status.f_files and status.f_favail < _FEWEST_INODES)
        self.seconds_to_fill = self.free / _FASTEST_WRITER

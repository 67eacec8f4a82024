"""A finished checkout in the cache, and what is known of it."""

import json
import os
from functools import cached_property, lru_cache
from pathlib import Path

from broker import trees
from broker.trees import Stamps


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.folder, self.tree, self.objects = folder, folder / "tree", folder / "objects"
        # Path -> Git's mode, size and object id, for each file and link, submodules included.
        self.files: dict[str, tuple[int, int, str]] = json.loads((folder / "files").read_bytes())

    def __reduce__(self) -> tuple[object, ...]:
        return load, (self.folder,)

    @cached_property
    def stamps(self) -> Stamps:
        return trees.stamps(self.tree)

    @cached_property
    def folders(self) -> dict[str, Stamps]:
        """The entries of each folder that has any. A folder comes before those in it."""
        folders: dict[str, Stamps] = {}
        for path, stamp in self.stamps.items():
            folders.setdefault(os.path.dirname(path), {})[path] = stamp
        return folders


def load(folder: Path) -> Checkout:
    return _remembered(folder, (folder / "files").stat().st_ctime_ns)


@lru_cache(maxsize=4)
def _remembered(folder: Path, made_at: int) -> Checkout:
    """By `made_at` too, since an evicted checkout comes back with other inodes."""
    return Checkout(folder)

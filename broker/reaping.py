"""Removes the sandboxes and workspaces that no job of this daemon owns."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from broker.backends import Backends
from broker.errors import BrokerError


def reap(work: Path, backends: Backends, is_live: Callable[[str], bool]) -> list[Path]:
    """Returns the work folders that are now free to be deleted."""
    # A work folder outlives its sandboxes, and is named for their back end.
    orphans: dict[str, list[Path]] = {name: [] for name in backends.in_use()}
    for folder in work.iterdir():
        if not is_live(folder.name):
            orphans.setdefault(folder.name.partition("-")[0], []).append(folder)
    free = []
    for name, folders in orphans.items():
        with suppress(BrokerError):  # Left until the engine can be reached.
            backends.named(name).reap(is_live)
            free += folders
    return free

"""Walking and deleting folders that untrusted code writes, perhaps at this very moment."""

import errno
import os
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from broker.errors import Refused

MAX_DEPTH = 200
MAX_PATH_BYTES = 2000


class TooDeep(Exception):
    pass


class Stamp(NamedTuple):
    """Any change to a file changes its stamp."""

    mode: int
    size: int
    inode: int
    modified: int
    changed: int
    blocks: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        times = (status.st_mtime_ns, status.st_ctime_ns)
        return cls(status.st_mode, status.st_size, status.st_ino, *times, status.st_blocks)

    def same_as(self, other: "Stamp | None") -> bool:
        # The blocks can change by themselves, as the kernel writes the file out.
        return self is other or (other is not None and self[:-1] == other[:-1])


Stamps = dict[str, Stamp]
Enters = Callable[[str], bool]


def parts(path: str, what: str) -> list[str]:
    names = [name for name in path.split("/") if name not in ("", ".")]
    if path.startswith("/") or ".." in names or "\0" in path:
        raise Refused(f"The {what} {path!r} does not stay inside the workspace.")
    sizes = [len(name.encode(errors="replace")) for name in names]
    if max(sizes, default=0) > 255 or sum(sizes) > MAX_PATH_BYTES or len(names) > MAX_DEPTH // 2:
        raise Refused(f"The {what} {path[:80]!r}... has too long a name.")
    return names


def stamps(root: Path, enters: Enters = bool) -> Stamps:
    return {path: Stamp.of(status) for path, status in walk(root, enters)}


def walk(root: Path, enters: Enters = bool) -> Iterator[tuple[str, os.stat_result]]:
    """Every entry below `root`, following no link. Locked folders are unlocked on the way."""
    return _walk(None, str(root), "", 0, enters)


def _walk(
    parent: int | None, name: str, prefix: str, depth: int, enters: Enters
) -> Iterator[tuple[str, os.stat_result]]:
    if depth > MAX_DEPTH:
        raise TooDeep
    try:
        folder = _open_folder(parent, name)
    except OSError as error:
        # Removed, replaced or locked again since it was listed.
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EACCES):
            return
        raise
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                try:
                    status = entry.stat(follow_symlinks=False)
                except (FileNotFoundError, PermissionError):
                    continue
                yield (path := prefix + entry.name), status
                if stat.S_ISDIR(status.st_mode) and enters(path):
                    yield from _walk(folder, entry.name, f"{path}/", depth + 1, enters)
    finally:
        os.close(folder)


def _open_folder(parent: int | None, name: str) -> int:
    mode = os.lstat(name, dir_fd=parent).st_mode
    if stat.S_ISDIR(mode) and mode & 0o500 != 0o500:
        with suppress(NotImplementedError, ValueError):  # It has become a link.
            os.chmod(name, mode | 0o500, dir_fd=parent, follow_symlinks=False)
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def size(path: Path) -> int:
    """What a file or folder takes on disk."""
    try:
        entries = [path.lstat(), *(status for _, status in walk(path))]
    except (FileNotFoundError, TooDeep):
        return 0
    return sum({status.st_ino: status.st_blocks * 512 for status in entries}.values())


def delete(path: Path) -> None:
    # Unlike shutil.rmtree, these two cope with any depth and with read-only folders.
    script = 'rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwX "$1"; rm -rf -- "$1"; }'
    subprocess.run(["/bin/sh", "-c", script, "sh", path], check=False)

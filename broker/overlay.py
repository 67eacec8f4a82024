"""A large checkout is not copied for each job, where an overlay behaves as a copy would.

That takes root. Without it the kernel has no `redirect_dir`, and renaming a tracked folder fails.
"""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from broker import layout, trees
from broker.checkouts import Checkout
from broker.trees import Stamps

_WORTH_FILES, _WORTH_BYTES = 200, 16 * layout.MB
_LONGEST_REDIRECT = 250  # The kernel cannot move a folder whose path is much longer.
_NOSUID_NODEV, _DETACH = 6, 2
# `volatile` spares each first write, and the unmount, a flush to the disk.
_OPTIONS = "redirect_dir=on,index=off,metacopy=off,volatile"


def mount(checkout: Checkout, folder: Path, is_seen: Callable[[Path], bool]) -> Path | None:
    """The job's own view of the checkout's tree, or None if it takes a copy."""
    if not (layout.AS_ROOT and hasattr(os, "setxattr") and _suits(checkout)):
        return None
    import ctypes

    above, work, merged = folder / "upper", folder / "work", folder / "merged"
    with suppress(OSError), ExitStack() as opened:
        for part in (above, work, merged):
            part.mkdir()
        # Where this fails, the kernel would drop `redirect_dir` and mount all the same.
        os.setxattr(above, "trusted.forge", b"")
        options = [_OPTIONS]
        for name, path in (("lower", checkout.folder), ("upper", above), ("work", work)):
            descriptor = os.open(path, os.O_RDONLY)  # A path may hold commas and colons.
            opened.callback(os.close, descriptor)
            options.append(f"{name}dir=/proc/self/fd/{descriptor}")
        target, data = os.fsencode(merged), ",".join(options).encode()
        ctypes.CDLL(None).mount(b"overlay", target, b"overlay", _NOSUID_NODEV, data)
        # The tree lies below the mount point, so no sandbox can get an empty folder instead.
        if (root := merged / checkout.tree.name).exists() and is_seen(root):
            return root
    unmount(folder)
    return None


def unmount(folder: Path) -> None:
    if os.path.ismount(folder / "merged"):
        import ctypes

        ctypes.CDLL(None).umount2(os.fsencode(folder / "merged"), _DETACH)


def upper(folder: Path, root: Path) -> Path:
    """Where the files lie that the job has written, each whole and under its own name."""
    return folder / "upper" / root.name


def stamps(checkout: Checkout, folder: Path, root: Path) -> Stamps:
    """As `trees.stamps(root)`, without entering the folders in which nothing was written."""
    above = upper(folder, root)
    written = {path for path, status in trees.walk(above) if stat.S_ISDIR(status.st_mode)}
    if any(_was_moved(above / path) for path in written):
        return trees.stamps(root)
    found = trees.stamps(root, written.__contains__)
    for path, entries in checkout.folders.items():
        if path in found and stat.S_ISDIR(found[path].mode) and path not in written:
            found |= entries
    return found


def _was_moved(folder: Path) -> bool:
    try:
        return bool(os.getxattr(folder, "trusted.overlay.redirect", follow_symlinks=False))
    except OSError as error:
        return error.errno != errno.ENODATA


def _suits(checkout: Checkout) -> bool:
    large = len(checkout.files) >= _WORTH_FILES or (
        sum(size for _, size, _ in checkout.files.values()) >= _WORTH_BYTES
    )
    return large and max(map(len, map(os.fsencode, checkout.folders))) < _LONGEST_REDIRECT

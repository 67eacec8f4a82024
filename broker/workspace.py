"""A job's own files. Paths are used only between steps, when no untrusted code is running."""

import hashlib
import os
import stat
import subprocess
from collections.abc import Callable
from pathlib import Path

from broker import layout, overlay, trees
from broker.backends.base import Mount
from broker.blobs import chunks
from broker.checkouts import Checkout
from broker.errors import BrokerError, Refused
from broker.protocol import WORKSPACE, OutputProblem
from broker.trees import Stamp, Stamps


def delete(folder: Path) -> None:
    overlay.unmount(folder)
    trees.delete(folder)


class Workspace:
    def __init__(
        self,
        folder: Path,
        checkout: Checkout | None,
        inputs: dict[str, Path],
        sees_mount: Callable[[Path], bool],
    ) -> None:
        self.folder, self.checkout, self.inputs = folder, checkout, inputs
        folder.mkdir()
        overlaid = checkout and overlay.mount(checkout, folder, sees_mount)
        self._lower = checkout if overlaid else None
        self.root = overlaid or folder / "workspace"
        if checkout and not overlaid:
            _copy(checkout.tree, self.root)
        for own in (folder / "home", folder / "tmp", self.root):
            own.mkdir(exist_ok=True)
            layout.hand_over(own)
        # Laid over the lower checkout's, if there is one.
        self._pristine = {} if overlaid else self.stamps()

    def is_there(self) -> bool:
        return self.root.exists()

    def pristine(self) -> Stamps:
        return (self._lower.stamps if self._lower else {}) | self._pristine

    def stamps(self) -> Stamps:
        if self._lower:
            return overlay.stamps(self._lower, self.folder, self.root)
        return trees.stamps(self.root)

    def disk_bytes(self) -> int:
        # By inode, so that neither a hard link nor a file renamed under the walk counts twice.
        everywhere = (self.stamps(), *(trees.stamps(self.folder / own) for own in ("home", "tmp")))
        blocks = {stamp.inode: stamp.blocks for found in everywhere for stamp in found.values()}
        # Even an empty file costs an inode.
        return 512 * sum(count if count > 8 else 8 for count in blocks.values())

    def mounts(self) -> list[Mount]:
        """Made afresh for each step: the last one may have put a link where an input goes."""
        mounts = [
            Mount(self.root, WORKSPACE, writable=True),
            Mount(self.folder / "home", layout.HOME, writable=True),
            Mount(self.folder / "tmp", "/tmp", writable=True),
        ]
        if self.checkout:
            mounts.append(Mount(self.checkout.objects, layout.GIT_OBJECTS, writable=False))
        for path, blob in self.inputs.items():
            if self.obstacle(path) or _is_folder(self.root / path):
                raise Refused(f"The input {path!r} would cover a folder, or lie behind a link.")
            self.make_parents(path)
            self.replace(path, b"")
            mounts.append(Mount(blob, f"{WORKSPACE}/{path}", writable=False))
        return mounts

    def working_directory(self, path: str) -> str:
        real = Path(os.path.realpath(self.root.joinpath(*trees.parts(path, "working directory"))))
        if not (real.is_relative_to(self.root) and os.path.isdir(real)):
            raise Refused(f"The working directory {path!r} is not a folder in the workspace.")
        return str(WORKSPACE / real.relative_to(self.root))

    def obstacle(self, path: str) -> OutputProblem | None:
        """What is wrong with the folders that lead to `path`, other than being absent."""
        for parent in reversed(Path(path).parents[:-1]):
            try:
                mode = (self.root / parent).lstat().st_mode
            except FileNotFoundError:
                return None
            if not stat.S_ISDIR(mode):
                return "link" if stat.S_ISLNK(mode) else "not_a_file"
        return None

    def make_parents(self, path: str) -> None:
        for parent in reversed(Path(path).parents[:-1]):
            if not (self.root / parent).exists():
                _unlock(self.root / parent.parent, 0o700)
                (self.root / parent).mkdir()
                layout.hand_over(self.root / parent)

    def remove(self, path: str) -> None:
        if os.path.lexists(self.root / path):
            _unlock((self.root / path).parent, 0o700)
            (self.root / path).unlink()

    def replace(self, path: str, content: bytes) -> None:
        self.remove(path)
        _unlock((self.root / path).parent, 0o700)
        (self.root / path).write_bytes(content)
        layout.hand_over(self.root / path)

    def readable(self, path: str) -> Path:
        """The file that holds the bytes of `path`, which is known to be a regular file."""
        _unlock(self.root / path, 0o400)
        written = overlay.upper(self.folder, self.root) / path
        return written if self._lower and written.exists() else self.root / path

    def excuse(self, edited: Stamps) -> None:
        """Our own edit of an untouched file is not the experiment's change."""
        pristine = self.pristine()
        for path, before in edited.items():
            if before.same_as(pristine.get(path)):
                self._pristine[path] = Stamp.of((self.root / path).lstat())

    def changed_files(self, now: Stamps) -> list[str]:
        tracked, pristine = self.checkout.files if self.checkout else {}, self.pristine()
        return [
            path
            for path, committed in tracked.items()
            if path not in self.inputs
            and (
                path not in now
                or (not now[path].same_as(pristine.get(path)) and self._differs(path, *committed))
            )
        ]

    def _differs(self, path: str, mode: int, size: int, blob: str) -> bool:
        status = (self.root / path).lstat()
        if (stat.S_IFMT(status.st_mode), status.st_size) != (stat.S_IFMT(mode), size):
            return True
        digest = hashlib.sha1(b"blob %d\0" % size)
        if stat.S_ISLNK(mode):
            digest.update(os.fsencode(os.readlink(self.root / path)))
        elif (status.st_mode ^ mode) & stat.S_IXUSR:
            return True
        else:
            with self.readable(path).open("rb") as file:
                for chunk in chunks(file):
                    digest.update(chunk)
        return digest.hexdigest() != blob


def _copy(tree: Path, target: Path) -> None:
    copy = subprocess.run(["cp", "-a", tree, target], capture_output=True)
    if copy.returncode:
        cause = copy.stderr.decode(errors="replace").strip().rpartition(": ")[2]
        raise BrokerError(f"The workspace could not be made: {cause}.")


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _unlock(path: Path, bits: int) -> None:
    mode = path.stat().st_mode
    if mode & bits != bits:
        path.chmod(mode | bits)

"""A job's own files. Paths are used only between steps, when no untrusted code is running."""

import hashlib
import os
import stat
import subprocess
from pathlib import Path
from typing import NamedTuple

from broker import layout, trees
from broker.backends.base import Mount
from broker.blobs import chunks
from broker.errors import BrokerError, Refused
from broker.protocol import WORKSPACE, OutputProblem
from broker.sources import Checkout


class Stamp(NamedTuple):
    """Any change to a file changes its stamp."""

    mode: int
    size: int
    inode: int
    modified: int
    changed: int


Stamps = dict[str, Stamp]


class Workspace:
    def __init__(self, folder: Path, checkout: Checkout | None, inputs: dict[str, Path]) -> None:
        self.folder, self.root = folder, folder / "workspace"
        self.checkout, self.inputs = checkout, inputs
        if checkout:
            copy = subprocess.run(["cp", "-a", checkout.tree, self.root], capture_output=True)
            if copy.returncode:
                cause = copy.stderr.decode(errors="replace").strip().rpartition(": ")[2]
                raise BrokerError(f"The workspace could not be made: {cause}.")
        for own in (folder / "home", folder / "tmp", self.root):
            own.mkdir(exist_ok=True)
            layout.hand_over(own)
        self.pristine = self.stamps()

    def is_there(self) -> bool:
        return self.root.exists()

    def stamps(self) -> Stamps:
        return {path: _stamp(status) for path, status in trees.walk(self.root)}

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
        """For a path known to be a regular file."""
        _unlock(self.root / path, 0o400)
        return self.root / path

    def excuse(self, path: str, before: Stamp) -> None:
        """Our own edit of an untouched file is not the experiment's change."""
        if self.pristine.get(path) == before:
            self.pristine[path] = _stamp((self.root / path).lstat())

    def changed_files(self, now: Stamps) -> list[str]:
        tracked = self.checkout.files if self.checkout else {}
        return [
            path
            for path, committed in tracked.items()
            if path not in self.inputs
            and (
                path not in now
                or (now[path] != self.pristine.get(path) and self._differs(path, *committed))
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


def _stamp(status: os.stat_result) -> Stamp:
    return Stamp(
        status.st_mode, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
    )


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _unlock(path: Path, bits: int) -> None:
    mode = path.stat().st_mode
    if mode & bits != bits:
        path.chmod(mode | bits)

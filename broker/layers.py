"""Unpacking a stranger's image layers, with every path resolved as if the folder were `/`."""

import errno
import os
import posixpath
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from broker.errors import Refused
from broker.wire import CHUNK

_WHITEOUT = ".wh."
_OPAQUE = ".wh..wh..opq"
_MAX_LINKS = 40
_LAYERS_FAULT = {
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EISDIR,
    errno.EEXIST,
    errno.ELOOP,
    errno.EPERM,
    errno.ENAMETOOLONG,
}


@contextmanager
def _reading(layer: IO[bytes]) -> Iterator[tarfile.TarFile]:
    try:
        with tarfile.open(fileobj=layer, mode="r:") as tar:
            for member in tar:
                hard_link = member.linkname if member.islnk() else ""
                if ".." in f"{member.name}/{hard_link}".split("/"):
                    raise Refused(f"The image's file {member.name!r} lies outside the image.")
                if member.issparse():  # A few bytes of tar could fill the disk.
                    raise Refused(f"The image's file {member.name!r} is stored as a sparse file.")
            yield tar
    except (tarfile.TarError, ValueError, OverflowError, RecursionError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in _LAYERS_FAULT:
            raise
        cause = error.strerror if isinstance(error, OSError) else error
        raise Refused(f"A layer of the image cannot be unpacked: {cause}.") from error


def check(layer: IO[bytes]) -> None:
    with _reading(layer):
        pass


def apply(layer: IO[bytes], root: str) -> None:
    tree = _Tree(root)
    with _reading(layer) as tar:
        # Whiteouts hide lower layers only, wherever they stand in the tar.
        for member in sorted(tar, key=lambda member: not _is_whiteout(member)):
            if _is_whiteout(member):
                tree.hide(member.name)
            else:
                tree.add(tar, member)


def _is_whiteout(member: tarfile.TarInfo) -> bool:
    return posixpath.basename(member.name).startswith(_WHITEOUT)


class _Tree:
    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: dict[str, str] = {}

    def hide(self, whiteout: str) -> None:
        parent, name = posixpath.split(whiteout)
        folder = self._folder(parent)
        for hidden in os.listdir(folder) if name == _OPAQUE else [name.removeprefix(_WHITEOUT)]:
            if hidden not in ("", ".", ".."):
                self._remove(f"{folder}/{hidden}")

    def add(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        path = self._place(member.name)
        if not path or (member.isdir() and _is_folder(path)):
            return
        self._remove(path)
        if member.isdir():
            os.mkdir(path)
        elif member.issym():
            os.symlink(member.linkname, path)
        elif member.islnk():
            os.link(self._place(member.linkname) or self._root, path, follow_symlinks=False)
        elif member.isreg() and (content := tar.extractfile(member)):
            # No owner, setuid bit or device is carried over.
            mode = 0o755 if member.mode & 0o111 else 0o644
            with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                shutil.copyfileobj(content, file, CHUNK)
            os.utime(path, (member.mtime, member.mtime))  # Python's bytecode depends on it.

    def _place(self, name: str) -> str | None:
        parent, last = posixpath.split(posixpath.normpath(f"/{name.lstrip('/')}"))
        return f"{self._folder(parent)}/{last}" if last else None

    def _folder(self, name: str) -> str:
        """The real folder that `name` means inside the image, made if it is missing."""
        if name in self._folders:
            return self._folders[name]
        folder, pending, links = self._root, name.split("/")[::-1], 0
        while pending:
            part = pending.pop()
            path = f"{folder}/{part}"
            if part == "..":
                folder = self._root if folder == self._root else posixpath.dirname(folder)
            elif part in ("", "."):
                continue
            elif os.path.islink(path):
                if (links := links + 1) > _MAX_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                target = os.readlink(path)
                folder = self._root if target.startswith("/") else folder
                pending += target.split("/")[::-1]
            else:
                if not os.path.isdir(path):
                    os.mkdir(path)
                folder = path
        self._folders[name] = folder
        return folder

    def _remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            if _is_folder(path):
                shutil.rmtree(path)
            else:
                os.unlink(path)
            self._folders.clear()  # What a name means may have changed.


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)

"""A pack becomes a pristine checkout. Git runs only here, before any untrusted code does."""

import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from broker import layout, trees
from broker.errors import BrokerError, Refused

MAX_ENTRIES = 1_000_000
MAX_BYTES = 100 << 30
# Every file has this time, so that any write shows, however coarse the file system's clock.
_CHECKOUT_TIME = 946_684_800
_GITLINK, _TREE = 0o160000, 0o040000
# Git streams large files and maps little of the pack, so its memory stays flat.
_GIT = [
    *("git", "-c", "core.bigFileThreshold=8m", "-c", "core.packedGitLimit=64m"),
    *("-c", "core.packedGitWindowSize=16m", "-c", "checkout.workers=0"),
]
_REPOSITORY = {
    "config": "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n",
    # This outranks the commit's own .gitattributes, for the checkout and for `git status` alike.
    "info/attributes": "* -text -eol -crlf -ident -filter -working-tree-encoding\n",
    "objects/info/alternates": f"{layout.GIT_OBJECTS}\n",
}


class Checkout:
    def __init__(self, folder: Path) -> None:
        self.tree = folder / "tree"
        self.objects = folder / "objects"
        # Path -> Git's mode, size and object id, for each file and link, submodules included.
        self.files: dict[str, tuple[int, int, str]] = json.loads((folder / "files").read_bytes())


def check_out(pack: Path, commit: str, folder: Path) -> None:
    packs = folder / "objects" / "pack"
    packs.mkdir(parents=True)
    os.link(pack, packs / "pack-source.pack")
    builder = _Builder(folder)
    builder.git(folder, "index-pack", str(packs / "pack-source.pack"))
    builder.tree.mkdir()
    builder.make_repository(builder.tree, commit)
    if not builder.holds(commit):
        raise Refused(f"The source does not hold commit {commit}.")
    builder.check_out("", commit)
    layout.hand_over(builder.tree)
    for path, _ in trees.walk(builder.tree):
        entry = f"{builder.tree}/{path}"
        os.utime(entry, (_CHECKOUT_TIME, _CHECKOUT_TIME), follow_symlinks=False)
        layout.hand_over(entry)
    (folder / "files").write_text(json.dumps(builder.files))


def stop_restoring(checkout: Checkout, root: Path, paths: list[str]) -> None:
    """`git stash` or `git reset --hard` in a script must not bring these committed files back.

    For a fresh copy of the checkout only: Git never runs where untrusted code has been.
    """
    for path in (root / path for path in paths if path in checkout.files):
        repository = next(folder for folder in path.parents if (folder / ".git").is_dir())
        inner = str(path.relative_to(repository))
        _Builder(checkout.tree.parent).git(
            repository, "update-index", "--skip-worktree", "--", inner
        )
        layout.hand_over(repository / ".git" / "index")


class _Builder:
    def __init__(self, folder: Path) -> None:
        self.tree = folder / "tree"
        self.files: dict[str, tuple[int, int, str]] = {}
        self._seen: set[str] = set()
        self._bytes = 0
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_DIR": ".git",
            "GIT_OBJECT_DIRECTORY": str(folder / "objects"),
        }

    def make_repository(self, root: Path, commit: str) -> None:
        for name in ("refs", "info", "objects/info"):
            (root / ".git" / name).mkdir(parents=True)
        for name, text in (_REPOSITORY | {"HEAD": f"{commit}\n", "shallow": f"{commit}\n"}).items():
            (root / ".git" / name).write_text(text)

    def holds(self, commit: str) -> bool:
        with suppress(Refused):
            return self.git(self.tree, "cat-file", "-t", commit) == b"commit\n"
        return False

    def check_out(self, prefix: str, commit: str) -> None:
        root = self.tree / prefix
        submodules = []
        with self._spawn(root, "ls-tree", "-rtlz", commit) as listing:
            assert listing.stdout
            for line in _split(listing.stdout):
                details, path = line.split("\t", 1)
                mode, _, name, size = details.split()
                self._note(prefix + path, int(mode, 8), int(size) if size.isdigit() else 0, name)
                if int(mode, 8) == _GITLINK:
                    submodules.append((prefix + path, name))
            _finish(listing)
        self.git(root, "read-tree", "--reset", "-u", commit)
        for path, pinned in submodules:
            if (self.tree / path).resolve() != self.tree / path:
                raise Refused(f"The commit's submodule {path!r} lies behind a link.")
            if self.holds(pinned):
                self.make_repository(self.tree / path, pinned)
                self.check_out(f"{path}/", pinned)

    def _note(self, path: str, mode: int, size: int, name: str) -> None:
        names = path.lower().split("/")
        if path in self._seen or {"", ".", "..", ".git"}.intersection(names):
            raise Refused(f"The commit holds the unsafe or repeated path {path!r}.")
        self._seen.add(path)
        self._bytes += size
        if len(self._seen) > MAX_ENTRIES or self._bytes > MAX_BYTES:
            raise Refused("The commit holds more than a million files, or more than 100 GB.")
        if len(names) > trees.MAX_DEPTH // 2:
            raise Refused(f"The commit's folders nest more than {trees.MAX_DEPTH // 2} deep.")
        if mode not in (_GITLINK, _TREE):
            self.files[path] = (mode, size, name)

    def git(self, root: Path, *arguments: str) -> bytes:
        with self._spawn(root, *arguments) as process:
            return _finish(process)

    def _spawn(self, root: Path, *arguments: str) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                [*_GIT, *arguments], cwd=root, env=self._env, stdout=pipe, stderr=pipe
            )
        except FileNotFoundError as error:
            raise BrokerError("Git is not installed. Install it and try again.") from error


def _finish(git: subprocess.Popen[bytes]) -> bytes:
    output, errors = git.communicate()
    if not git.returncode:
        return output
    cause = errors.decode(errors="replace").strip().rpartition("\n")[2][:300]
    if git.returncode < 0 or re.search(
        rb"No space left|quota exceeded|(unable|failed) to write", errors
    ):
        raise BrokerError(f"The source could not be checked out: {cause}")
    raise Refused(f"The source cannot be checked out: {cause}")


def _split(listing: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := os.read(listing.fileno(), 1 << 16):
        *lines, rest = (rest + chunk).split(b"\0")
        yield from map(os.fsdecode, lines)

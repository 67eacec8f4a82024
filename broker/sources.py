"""A pack becomes a pristine checkout."""

import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from broker import layout, trees
from broker.checkouts import Checkout
from broker.errors import Refused
from broker.git import Git, finish
from broker.wire import CHUNK

MAX_ENTRIES = 1_000_000
MAX_BYTES = 100 << 30
# Every file has this time, so that any write shows, however coarse the file system's clock.
_CHECKOUT_TIME = 946_684_800
_GITLINK, _TREE = 0o160000, 0o040000
_REPOSITORY = {
    "config": "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n",
    # This outranks the commit's own .gitattributes, for the checkout and for `git status` alike.
    "info/attributes": "* -text -eol -crlf -ident -filter -working-tree-encoding\n",
    "objects/info/alternates": f"{layout.GIT_OBJECTS}\n",
}


def index(pack: Iterable[bytes], folder: Path) -> None:
    """Git hashes the objects while they arrive. Its refusal is kept for `check_out`."""
    _make_repository(folder, "0" * 40)
    (folder / "objects").mkdir()
    with Git(folder / "objects").spawn(folder, "index-pack", "--stdin") as git:
        assert git.stdin
        with suppress(AttributeError, OSError):  # Room for a chunk, so that Git need not wait.
            fcntl.fcntl(git.stdin, fcntl.F_SETPIPE_SZ, CHUNK)
        for chunk in pack:
            with suppress(BrokenPipeError):  # The rest is still read, for its hash.
                git.stdin.write(chunk)
        try:
            finish(git)
        except Refused as refusal:
            (folder / "refusal").write_text(str(refusal))


def check_out(indexed: Path, commit: str, folder: Path) -> None:
    if (indexed / "refusal").exists():
        raise Refused((indexed / "refusal").read_text())
    (folder / "objects/pack").mkdir(parents=True)
    for file in (indexed / "objects/pack").iterdir():
        os.link(file, folder / "objects/pack" / file.name)
    builder = _Builder(folder)
    builder.tree.mkdir()
    _make_repository(builder.tree, commit)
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
        Git(checkout.objects).run(repository, "update-index", "--skip-worktree", "--", inner)
        layout.hand_over(repository / ".git" / "index")


def _make_repository(root: Path, commit: str) -> None:
    for name in ("refs", "info", "objects/info"):
        (root / ".git" / name).mkdir(parents=True)
    for name, text in (_REPOSITORY | {"HEAD": f"{commit}\n", "shallow": f"{commit}\n"}).items():
        (root / ".git" / name).write_text(text)


class _Builder:
    def __init__(self, folder: Path) -> None:
        self.tree = folder / "tree"
        self.files: dict[str, tuple[int, int, str]] = {}
        self._seen: set[str] = set()
        self._bytes = 0
        self._git = Git(folder / "objects")

    def holds(self, commit: str) -> bool:
        with suppress(Refused):
            return self._git.run(self.tree, "cat-file", "-t", commit) == b"commit\n"
        return False

    def check_out(self, prefix: str, commit: str) -> None:
        root = self.tree / prefix
        submodules = []
        with self._git.spawn(root, "ls-tree", "-rtlz", commit) as listing:
            assert listing.stdout
            for line in _split(listing.stdout):
                details, path = line.split("\t", 1)
                mode, _, name, size = details.split()
                self._note(prefix + path, int(mode, 8), int(size) if size.isdigit() else 0, name)
                if int(mode, 8) == _GITLINK:
                    submodules.append((prefix + path, name))
            finish(listing)
        self._git.run(root, "read-tree", "--reset", "-u", commit)
        for path, pinned in submodules:
            if (self.tree / path).resolve() != self.tree / path:
                raise Refused(f"The commit's submodule {path!r} lies behind a link.")
            if self.holds(pinned):
                _make_repository(self.tree / path, pinned)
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


def _split(listing: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := os.read(listing.fileno(), 1 << 16):
        *lines, rest = (rest + chunk).split(b"\0")
        yield from map(os.fsdecode, lines)

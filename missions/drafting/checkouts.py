"""The commit's files as environment detection reads them, and the user's edits beside them."""

import os
import re
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from evidence.fields import tree_path
from evidence.git_objects import SYMLINK, Snapshot, object_id
from missions.environments.checkout import MAX_FILE_BYTES
from missions.environments.detect import Detected, detect
from missions.sources.plumbing import GitFailed, Repository

MAX_COMPARED_BYTES = 4 << 20  # a larger file is compared by its size
_MAX_COPIED_BYTES = 256 << 20
_CODE = re.compile(r"\.(py|pyx|ipynb|sh|r|jl)$|(^|/)makefile$", re.IGNORECASE)
_DECLARING = re.compile(
    r"\.(toml|cfg|lock|in|ya?ml)$|(^|/)(pipfile|\.python-version)$"
    r"|(req|runtime|constraint|dep|base|common)[^/]*(/[^/]*)?\.txt$",
    re.IGNORECASE,
)


def detect_in(snapshot: Snapshot, argv: list[str], working_directory: str) -> Detected:
    room = _MAX_COPIED_BYTES
    with tempfile.TemporaryDirectory(dir=settings.FORGE_SCRATCH) as folder:
        for path in sorted(snapshot.files, key=lambda path: path.count("/")):
            wanted = _CODE.search(path) or _DECLARING.search(path)
            fits = snapshot.size(path) <= min(MAX_FILE_BYTES, room)
            if wanted and fits and snapshot.files[path].mode != SYMLINK:
                with suppress(ValueError, OSError):
                    target = Path(folder, tree_path(path))
                    target.parent.mkdir(parents=True, exist_ok=True)
                    room -= target.write_bytes(snapshot.content(path))
        return detect(Path(folder), argv, working_directory)


def uncommitted(folder: Path, snapshot: Snapshot) -> list[str]:
    """Compared here, as `git status` would run the repository's own filters."""
    repository = Repository.open(folder)
    if not (repository and repository.work_tree):
        return []
    if repository.commit("HEAD") != snapshot.commit_sha:
        return []
    root, pointers = repository.work_tree, snapshot.lfs_files
    edited = [p for p in snapshot.files if p not in pointers and _differs(root / p, p, snapshot)]
    with suppress(GitFailed):
        listing = repository.run(
            *("-C", str(root), "--work-tree=.", "ls-files", "-z"),
            *("--cached", "--others", "--exclude-standard"),
        )
        present = map(os.fsdecode, listing.split(b"\0"))
        edited += [path for path in present if _CODE.search(path) and path not in snapshot.files]
    return sorted(set(edited))


def _differs(file: Path, path: str, snapshot: Snapshot) -> bool:
    entry = snapshot.files[path]
    if entry.mode == SYMLINK or ".." in path.split("/"):
        return False
    try:
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode):
            return True
        if status.st_size > MAX_COMPARED_BYTES:
            return status.st_size != snapshot.size(path)
        data = file.read_bytes()
    except OSError:
        return True
    # Git for Windows checks text out with CRLF.
    return all(
        object_id("blob", form) != entry.oid for form in (data, data.replace(b"\r\n", b"\n"))
    )

"""Packs one commit, with its submodules, from local and remote repositories."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import IO, Any

from django.conf import settings

from evidence.blobs import CHUNK
from evidence.errors import BadInput, TooLarge
from evidence.git_objects import MAX_BYTES, scan, submodule_urls
from missions import sources
from missions.models import Source
from missions.reach import Progress, Reach, quiet
from missions.sources import loose
from missions.sources.plumbing import GitFailed, Repository, finish
from missions.sources.teeing import store_and_read

MAX_SUBMODULES = 200
COMPRESS_UP_TO = 8 << 20  # beyond this, deflating costs more time than the space is worth
_FLAT_MEMORY = [
    *("-c", "core.bigFileThreshold=8m", "-c", "core.packedGitLimit=64m"),
    *("-c", "core.packedGitWindowSize=16m"),
]


def from_repository(location: str, revision: str, reach: Reach, progress: Progress) -> Source:
    if not re.fullmatch(r"\w[^\s:*?\[\\]{0,250}", revision):
        raise BadInput(f"{revision[:80]!r} is not a commit, a branch or a tag.")
    repository, commit = _locate(location, revision, reach, progress)
    if len(commit) != 40:
        raise BadInput(f"{location} uses SHA-256 object names; Forge reads SHA-1 repositories.")
    if source := sources.stored(commit):
        return source
    progress(f"Packing commit {commit[:12]}")
    objects = Objects(reach, progress)
    objects.add(repository, commit, location if sources.is_remote(location) else None)
    return objects.pack(commit)


def _locate(
    location: str, revision: str, reach: Reach, progress: Progress
) -> tuple[Repository, str]:
    if sources.is_remote(location):
        from missions.sources import remotes

        return remotes.fetch(location, revision, reach.trusted, progress)
    path = reach.path(location)
    if (repository := _open(str(path), reach)) is None:
        raise BadInput(
            f"{path} is not the root of a Git repository. Name the root, a URL, or a zip or tar "
            "archive; a plain folder needs `git init` and a commit."
        )
    if (commit := repository.commit(revision)) is None:
        raise BadInput(
            f"{location} has no commit {revision}. Check it with `git log`, or fetch it."
        )
    return repository, commit


def _open(path: str, reach: Reach) -> Repository | None:
    repository = Repository.open(reach.path(path))
    if repository and not reach.trusted:
        # A `.git` file, a link or an alternates list can lead anywhere.
        objects = reach.path(repository.common_dir / "objects")
        reach.path(repository.git_dir)
        if (alternates := objects / "info" / "alternates").is_file():
            for line in alternates.read_text(errors="replace").splitlines():
                reach.path(objects / line)
    return repository


@dataclass
class Objects:
    reach: Reach
    progress: Progress = quiet
    repositories: list[Repository] = field(default_factory=list)
    ids: dict[bytes, None] = field(default_factory=dict)
    size: int = 0

    def add(self, repository: Repository, commit: str, url: str | None) -> None:
        if len(self.repositories) > MAX_SUBMODULES:
            raise TooLarge(f"The repository has more than {MAX_SUBMODULES} submodules.")
        self.repositories.append(repository)
        self.ids[commit.encode()] = None
        self.ids[repository.run("rev-parse", f"{commit}^{{tree}}").strip()] = None
        links, declared = {}, {}
        for row in repository.run("ls-tree", "-r", "-t", "-l", "-z", commit).split(b"\0")[:-1]:
            facts, _, path = row.partition(b"\t")
            _, kind, oid, size = facts.split()
            if kind == b"commit":
                links[os.fsdecode(path)] = oid.decode()
                continue
            self.ids[oid] = None
            self.size += int(size) if size.isdigit() else 0
            if path == b".gitmodules":
                declared = submodule_urls(repository.run("cat-file", "blob", oid.decode()))
        if self.size > MAX_BYTES:
            raise TooLarge(f"The commit is over {MAX_BYTES >> 30} GB. Supply data as `inputs`.")
        for inner in sorted(links.keys() & declared.keys()):
            try:
                self._add_submodule(repository, url, inner, declared[inner], links[inner])
            except BadInput as error:
                raise BadInput(
                    f"The submodule {inner} is not to be had at {links[inner]}. {error} Run "
                    "`git submodule update --init --recursive` in a local clone, and name that."
                ) from None

    def _add_submodule(
        self, parent: Repository, parent_url: str | None, path: str, url: str, commit: str
    ) -> None:
        nearby = [parent.common_dir / "modules" / path]
        for folder in nearby + ([parent.work_tree / path] if parent.work_tree else []):
            found = None if parent_url else _open(str(folder), self.reach)
            if found and found.commit(commit):
                return self.add(found, commit, None)
        if url.startswith(("./", "../")):
            base = parent_url or str(parent.work_tree or parent.git_dir)
            start, rest = re.findall(r"^(\w+://[^/]*|[^/]+:|)(.*)", base)[0]
            url = start + posixpath.normpath(f"{rest}/{url}")
        reach = self.reach
        if sources.is_remote(url):
            from missions.sources.remotes import address

            # The repository's author chose this address, not the user.
            same_server = parent_url is not None and address(parent_url) == address(url)
            reach = replace(reach, trusted=reach.trusted and same_server)
        elif parent_url:
            raise BadInput("A remote repository cannot name a folder on this machine.")
        found, _ = _locate(url, commit, reach, self.progress)
        return self.add(found, commit, url if sources.is_remote(url) else None)

    def pack(self, commit: str, committed_at: datetime | None = None) -> Source:
        first, *others = self.repositories
        folders = os.pathsep.join(str(other.common_dir / "objects") for other in others)
        with tempfile.TemporaryFile(dir=settings.FORGE_SCRATCH) as listing:
            listing.write(b"\n".join(self.ids) + b"\n")
            listing.seek(0)
            repository = replace(first, env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": folders})
            process, chunks = self._start_packing(repository, listing)
            blob, scanned = store_and_read(chunks, partial(scan, commit_sha=commit))
        try:
            finish(process)
        except GitFailed as error:
            raise BadInput(
                f"Commit {commit} is incomplete: is it a partial clone? {error}"
            ) from None
        lfs = [repository.common_dir / "lfs" / "objects" for repository in self.repositories]
        return sources.register(commit, blob.sha256, lfs, committed_at, scanned.result())

    def _start_packing(
        self, repository: Repository, listing: IO[bytes]
    ) -> tuple[Any, Iterator[bytes]]:
        large = self.size > COMPRESS_UP_TO
        # Objects that are packed already are best left to Git, which copies them still deflated.
        if large and 2 * int(repository.run("count-objects").split()[0]) > len(self.ids):
            process = repository.start(
                *_FLAT_MEMORY, "cat-file", "--batch", "--buffer", stdin=listing
            )
            return process, loose.pack(process.stdout, len(self.ids))
        process = repository.start(
            *_FLAT_MEMORY,
            *("pack-objects", "--quiet", "--stdout", "--window=0", "--no-reuse-delta"),
            f"--compression={int(not large)}",
            stdin=listing,
        )
        return process, iter(partial(process.stdout.read, CHUNK), b"")

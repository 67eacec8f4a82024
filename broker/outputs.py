"""A file counts only if the run wrote it: declared outputs are cleared first, and checked after."""

import os
import stat

from broker import trees
from broker.blobs import Blobs
from broker.protocol import File, Keep, OutputProblem
from broker.sources import stop_restoring
from broker.trees import Stamps
from broker.workspace import Workspace


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


class Outputs:
    def __init__(self, declared: list[str], workspace: Workspace, store: Blobs) -> None:
        self._declared = [(path, "/".join(trees.parts(path, "output"))) for path in declared]
        self._workspace, self._store = workspace, store
        # What could not be cleared never counts, even if the run puts the path right.
        self._spoiled: dict[str, OutputProblem] = {}
        if workspace.checkout:
            stop_restoring(workspace.checkout, workspace.root, [path for _, path in self._declared])

    def clear(self, spare: set[str]) -> None:
        workspace, pristine = self._workspace, self._workspace.pristine()
        for _, path in self._declared:
            if problem := self._on_the_way(path):
                self._spoiled[path] = problem
            elif not (workspace.root / path).is_symlink() and (workspace.root / path).is_dir():
                self._spoiled[path] = "not_a_file"
            elif path not in spare:
                workspace.remove(path)
                committed = pristine.get(os.path.dirname(path))
                if committed and stat.S_ISDIR(committed.mode):
                    workspace.make_parents(path)

    def collect(self, budget: int) -> list[File]:
        files: dict[str, File] = {}
        for path in dict.fromkeys(path for _, path in self._declared):
            files[path] = file = self._bring_back(path, budget)
            if file["sha256"]:
                budget -= file["size"] or 0
        return [{**files[path], "path": declared} for declared, path in self._declared]

    def keep(self, keep: Keep, before: Stamps, after: Stamps) -> list[File]:
        declared = {path for _, path in self._declared}
        written = sorted(
            path
            for path, stamp in after.items()
            if not stamp.same_as(before.get(path))
            and path not in declared
            and ".git" not in path.split("/")
        )
        preferred = dict.fromkeys(
            path for suffix in keep["suffixes"] for path in written if path.lower().endswith(suffix)
        )
        kept: list[File] = []
        budget = keep["max_bytes"]
        for path in preferred:
            if len(kept) >= keep["max_files"]:
                break
            if (file := self._bring_back(path, budget))["sha256"]:
                kept.append(file)
                budget -= file["size"] or 0
        return kept

    def _on_the_way(self, path: str) -> OutputProblem | None:
        for covered in self._workspace.inputs:
            if f"{path}/".startswith(f"{covered}/") or covered.startswith(f"{path}/"):
                return "input"
        return self._workspace.obstacle(path)

    def _bring_back(self, path: str, budget: int) -> File:
        def failed(problem: OutputProblem, size: int | None = None) -> File:
            return File(path=printable(path), sha256=None, size=size, problem=problem)

        try:
            if problem := self._spoiled.get(path) or self._on_the_way(path):
                return failed(problem)
            status = (self._workspace.root / path).lstat()
        except OSError:  # Absent, or with a name too long to open.
            return failed("missing")
        if not stat.S_ISREG(status.st_mode):
            return failed("link" if stat.S_ISLNK(status.st_mode) else "not_a_file")
        if status.st_nlink > 1:
            return failed("link")
        if status.st_size > budget:
            return failed("over_budget", status.st_size)
        sha256 = self._store.adopt(self._workspace.readable(path))
        return File(path=printable(path), sha256=sha256, size=status.st_size, problem=None)

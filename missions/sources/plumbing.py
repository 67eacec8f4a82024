"""Git's plumbing on a stranger's repository: no hook, filter, replacement or lazy fetch runs."""

import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evidence.errors import BadInput, Unavailable

try:
    import git
except ImportError:
    raise Unavailable("Git is not installed. Install it with your package manager.") from None

_ENVIRONMENT = {
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ALLOW_PROTOCOL": "none",
}
_OPTIONS = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false", "-c", "gc.auto=0"]


class GitFailed(BadInput):
    pass


@dataclass(frozen=True)
class Repository:
    git_dir: Path
    common_dir: Path  # differs from git_dir in a linked work tree
    work_tree: Path | None = None
    env: dict[str, str] = field(default_factory=dict)

    @classmethod
    def open(cls, path: Path) -> "Repository | None":
        try:
            with git.Repo(path, expand_vars=False) as found:
                tree = found.working_tree_dir
                return cls(
                    Path(found.git_dir), Path(found.common_dir), Path(tree) if tree else None
                )
        except (git.InvalidGitRepositoryError, git.NoSuchPathError, OSError):
            return None

    @classmethod
    def create(cls, path: Path) -> "Repository":
        repository = cls(path, path)
        if not (path / "HEAD").exists():
            repository.run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        return repository

    def _execute(self, arguments: tuple[str, ...], **options: Any) -> Any:
        command = ["git", f"--git-dir={self.git_dir}", *_OPTIONS, *arguments]
        return git.Git().execute(command, env=_ENVIRONMENT | self.env, **options)

    def run(self, *arguments: str, **options: Any) -> bytes:
        status, output, error = self._execute(
            arguments,
            with_extended_output=True,
            with_exceptions=False,
            stdout_as_string=False,
            strip_newline_in_stdout=False,
            **options,
        )
        if status:
            raise GitFailed(f"Git says: {' '.join(error.split())[-400:]}")
        return output

    def start(self, *arguments: str, stdin: Any = subprocess.PIPE) -> Any:
        return self._execute(arguments, as_process=True, istream=stdin)

    def commit(self, revision: str) -> str | None:
        try:
            found = self.run("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        except GitFailed:
            return None
        return found.decode().strip()


def finish(process: Any) -> None:
    try:
        process.wait()
    except git.GitCommandError as error:
        raise GitFailed(f"Git says: {' '.join(str(error.stderr).split())[-400:]}") from None

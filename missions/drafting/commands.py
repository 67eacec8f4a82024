"""Suggests a command, from the README or from the names of the repository's files."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from evidence.documents import decode
from evidence.errors import BadInput
from evidence.git_objects import Snapshot

MAX_LISTED = 12
MAX_README_BYTES = 1 << 20
_INTERPRETERS = {".py": ["python"], ".r": ["Rscript"], ".jl": ["julia"], ".sh": ["bash"]}
_SHOWN = re.compile(
    r"(?:(?<![\w/.-])(?:python[\d.]*(?: -[uO])?|Rscript|julia|bash|sh) +|(?<![\w/.(])(?=\./))"
    r"(?P<script>[\w./-]{1,200}\.(?:py|[Rr]|jl|sh))\b(?P<rest>[^`\n]{0,300})(?P<quoted>`?)"
)
_ENTRY = re.compile(
    r"(\d+[-_])?(main|master|run([-_]?all)?|repro\w*|replicat\w*|analysis|experiments?)\.\w+",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    r"(^|/)(docs?|tests?|\.[^/]+)/"
    r"|(^|/)(setup|install\w*|download\w*|conftest|test_[^/]*|__init__|utils?)\.\w+$"
)


@dataclass(frozen=True)
class Candidate:
    argv: list[str]
    working_directory: str

    def __str__(self) -> str:
        where = f"--workdir {shlex.quote(self.working_directory)} "
        return where * (self.working_directory != ".") + f"-- {shlex.join(self.argv)}"


def suggest(snapshot: Snapshot, folder: str | None) -> tuple[Candidate, list[str]]:
    """The command, and notes that say where it came from."""
    start = folder or "."
    inside = "" if start == "." else f"{start}/"
    scripts = [
        path
        for path in sorted(snapshot.files, key=lambda path: (path.count("/"), path))
        if path.startswith(inside) and _argv(path) and not _ASIDE.search(path)
    ]
    readmes = (
        path
        for path in sorted(snapshot.files, key=len, reverse=True)
        if re.fullmatch(rf"({re.escape(inside)})?readme(\.\w+)?", path, re.IGNORECASE)
        and snapshot.size(path) <= MAX_README_BYTES
    )
    for readme in readmes:
        shown = _in_readme(decode(snapshot.content(readme)), posixpath.dirname(readme), scripts)
        if found := list({str(candidate): candidate for candidate in shown}.values()):
            notes = [f"No command was given. This one is the first that {readme} shows."]
            notes += [f"It also shows: {other}" for other in found[1:MAX_LISTED]]
            return found[0], notes
    named = [path for path in scripts if _ENTRY.fullmatch(posixpath.basename(path))]
    at_top = [path for path in named if "/" not in path.removeprefix(inside)]
    if only := next((paths[0] for paths in (at_top, named, scripts) if len(paths) == 1), None):
        note = f"No command was given, and the README shows none. {only} looks like the entry."
        return _candidate(only, start), [note]
    likely = list(dict.fromkeys([*named, *scripts]))
    listing = "".join(f"\n  {_candidate(path, start)}" for path in likely[:MAX_LISTED])
    more = f"\n  and {len(likely) - MAX_LISTED} more" * (len(likely) > MAX_LISTED)
    raise BadInput(
        "Forge cannot tell which program gives the paper's numbers. Put the command after `--`"
        + (f". The candidates:{listing}{more}" if likely else ", as in `-- python main.py`.")
    )


def _argv(path: str) -> list[str]:
    suffix = posixpath.splitext(path)[1].lower()
    if suffix == ".ipynb":
        return [path]
    return [*_INTERPRETERS[suffix], path] if suffix in _INTERPRETERS else []


def _candidate(path: str, folder: str) -> Candidate:
    return Candidate(_argv(posixpath.relpath(path, folder)), folder)


def _in_readme(text: str, folder: str, scripts: list[str]) -> Iterator[Candidate]:
    for shown in list(_SHOWN.finditer(text.replace("\\\n", " ")))[:200]:
        script = posixpath.normpath(shown["script"])
        # A README often says `cd` in a line of its own, or only in words.
        paths = [path for path in scripts if path == posixpath.join(folder, script)]
        paths = paths or [path for path in scripts if path.endswith(f"/{script}")]
        line_start = shown.string.rfind("\n", 0, shown.start()) + 1
        is_code = shown["quoted"] or not shown.string[line_start : shown.start()].strip(" \t$>%")
        try:
            arguments = shlex.split(re.split(r"[|;&]| >", shown["rest"])[0], comments=True)
        except ValueError:
            continue
        arguments = arguments if is_code else []
        if len(paths) == 1 and not re.search(r"[<\[{$]|\.\.\.", " ".join(arguments)):
            home = paths[0].removesuffix(script).rstrip("/") or "."
            yield Candidate([*_argv(script), *arguments], home)

"""Reads a unified diff, and holds it to a spec's change budget. No source is needed for this."""

import codecs
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from unidiff import PatchedFile, PatchSet, UnidiffParseError

from evidence.errors import BadInput, TooLarge
from evidence.fields import tree_path
from evidence.git_objects import PLAIN
from evidence.spec import Spec

MAX_BYTES = 1 << 20
# These would make the diff that a person reads differ from the code that runs.
_INVISIBLE = re.compile("[\0-\x08\x0b\x0d-\x1f\x7f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MESSAGE = re.compile(
    rb"^(?:\xef\xbb\xbf)?(?:From:? |Author:|commit [0-9a-f]{7})"
    rb".*?(?=^diff |^--- [^\n]*\n\+\+\+ |\Z)",
    re.MULTILINE | re.DOTALL,
)


class BadPatch(BadInput):
    pass


class TouchesTheResult(BadPatch):
    """The reason gives away something of the claims, so an engine is not told it."""


@dataclass(frozen=True)
class Line:
    sign: str  # " ", "-" or "+"
    text: str  # without its ending
    ends: bool = True  # False for a last line with no newline


@dataclass(frozen=True)
class Hunk:
    start: int  # lines before it in the old file
    lines: list[Line]


@dataclass(frozen=True)
class FileDiff:
    old_path: str | None
    new_path: str | None
    mode: str  # for a new file
    hunks: list[Hunk]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self.old_path, self.new_path))))

    def lines(self, sign: str) -> list[str]:
        return [line.text for hunk in self.hunks for line in hunk.lines if line.sign == sign]


def as_text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def without_authors(patch: bytes) -> bytes:
    """Drops the headers and messages of `git format-patch` and `git show`: they name people."""
    return _MESSAGE.sub(b"", patch)


def parse(patch: bytes) -> list[FileDiff]:
    if len(patch) > MAX_BYTES:
        raise TooLarge(f"The diff is over {MAX_BYTES >> 20} MB.")
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise BadPatch("The diff is UTF-16. Write it with `git diff --output=FILE`.")
    text = as_text(without_authors(patch).removeprefix(codecs.BOM_UTF8)).replace("\r\n", "\n")
    try:
        files = PatchSet(text if text.endswith("\n") else text + "\n")
    except (UnidiffParseError, ValueError) as error:
        raise BadPatch(f"This is not a valid unified diff: {ascii(str(error))[:200]}.") from None
    if not files:
        raise BadPatch("This is not a unified diff: it names no file. Make one with `git diff`.")
    diffs = [_file_diff(file) for file in files]
    paths = [path for diff in diffs for path in diff.paths]
    if len(set(paths)) < len(paths):
        raise BadPatch("The diff changes a file twice. Give one diff against the pinned commit.")
    # A hunk whose header counts too few lines would otherwise lose the rest in silence.
    signed = re.findall(r"^(?!--- |\+\+\+ |-- ?$)[-+]", text[max(text.find("\n@@ -"), 0) :], re.M)
    if any(diff.hunks for diff in diffs) and len(signed) > changed_lines(diffs):
        raise BadPatch("The diff has changed lines outside its hunks: an @@ line counts too few.")
    return diffs


def _file_diff(file: PatchedFile) -> FileDiff:
    names = [_unquoted(name) for name in (file.source_file, file.target_file)]
    prefixed = all(re.match(r"[abciow12]/|/dev/null$", name) for name in names) and (
        names[0] != names[1]
    )
    try:
        old, new = (
            None if name == "/dev/null" else tree_path(name[2:] if prefixed else name)
            for name in names
        )
    except ValueError as error:
        raise BadPatch(f"The diff's path {error}.") from None
    path, header = new or old, str(file.patch_info or "")
    modes = {file.source_mode, file.target_mode} - {None}
    if path in (None, "."):
        raise BadPatch("The diff names no file.")
    if file.is_binary_file:
        raise BadPatch(f"{path}: a diff cannot change a binary file.")
    if modes - {PLAIN, "100755"}:
        raise BadPatch(f"{path}: a diff cannot touch a symlink or a submodule.")
    if len(modes) > 1 or "\nnew mode " in header:
        raise BadPatch(f"{path}: a diff cannot change a file's mode.")
    if "\ncopy from " in header or (old and new and old != new and "\nrename to " not in header):
        raise BadPatch(f"The diff compares {old} with {new}. Make it with `git diff`.")
    hunks = []
    for hunk in file:
        lines: list[Line] = []
        for line in hunk:
            if line.line_type == "\\" and lines:
                lines[-1] = Line(lines[-1].sign, lines[-1].text, ends=False)
            elif line.line_type in (" ", "-", "+"):
                lines.append(Line(line.line_type, line.value.removesuffix("\n")))
        hunks.append(Hunk(hunk.source_start - bool(hunk.source_length), lines))
    diff = FileDiff(old, new, file.target_mode or PLAIN, hunks)
    if any(map(_INVISIBLE.search, diff.lines("+"))):
        raise BadPatch(
            f"{path}: an added line holds binary data or an invisible control character."
        )
    return diff


def _unquoted(name: str) -> str:
    if len(name) < 2 or name[0] != '"' or name[-1] != '"':
        return name
    try:
        return as_text(as_bytes(name[1:-1]).decode("unicode_escape").encode("latin-1"))
    except UnicodeError:
        raise BadPatch(f"The diff's path {name!a} is not quoted as Git does it.") from None


def changed_lines(diffs: list[FileDiff]) -> int:
    return sum(len(diff.lines("+")) + len(diff.lines("-")) for diff in diffs)


def is_allowed(path: str, allowed_paths: list[str]) -> bool:
    return any(
        allowed in (".", path) or path.startswith(f"{allowed}/") or _fits(path, allowed)
        for allowed in allowed_paths
    )


def _fits(path: str, pattern: str) -> bool:
    parts, wanted = path.split("/"), pattern.split("/")
    return len(parts) == len(wanted) and all(map(fnmatchcase, parts, wanted))


def check_budget(diffs: list[FileDiff], spec: Spec) -> None:
    budget = spec.change_budget
    for path in (path for diff in diffs for path in diff.paths):
        if not is_allowed(path, budget.allowed_paths):
            allowed = ", ".join(budget.allowed_paths)
            raise BadPatch(f"{path} is outside change_budget.allowed_paths ({allowed}).")
        if any(f"{path}/".startswith(f"{output}/") for output in spec.outputs):
            raise TouchesTheResult(f"{path} is a declared output, which only the run may write.")
        if path.endswith(".gitmodules") or any(item.path == path for item in spec.inputs):
            raise BadPatch(f"{path} pins other content, which a diff cannot change.")
    if len(diffs) > budget.max_files:
        raise BadPatch(
            f"The diff changes {len(diffs)} files; change_budget.max_files is {budget.max_files}."
        )
    if (lines := changed_lines(diffs)) > budget.max_changed_lines:
        raise BadPatch(
            f"The diff adds and removes {lines} lines; change_budget.max_changed_lines is "
            f"{budget.max_changed_lines}."
        )

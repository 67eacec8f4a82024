"""Applies a diff to a commit without Git, so that the candidate can be recomputed anywhere."""

import difflib
import hashlib
import re
from dataclasses import dataclass

from evidence.git_objects import PLAIN, SUBMODULE, TREE, Entry, Snapshot, object_id
from evidence.patches.diffs import (
    BadPatch,
    FileDiff,
    Hunk,
    as_bytes,
    as_text,
    parse,
    without_authors,
)


@dataclass(frozen=True)
class Change:
    diff: FileDiff
    before: bytes
    after: bytes


@dataclass(frozen=True)
class Candidate:
    commit_sha: str
    changes: list[Change]
    objects: dict[str, tuple[str, bytes]]  # id -> kind and content, of those the pack lacks


def split_lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def apply(snapshot: Snapshot, patch: bytes) -> Candidate:
    """The same commit and patch always give the same candidate."""
    objects: dict[str, tuple[str, bytes]] = {}

    def keep(kind: str, data: bytes) -> str:
        if (oid := object_id(kind, data)) not in snapshot.index:
            objects[oid] = (kind, data)
        return oid

    def rewritten(tree: str | None, edits: dict[str, Entry | None], at: str) -> str | None:
        entries = snapshot.entries(tree) if tree else {}
        for name in dict.fromkeys(path.partition("/")[0] for path in edits):
            present = entries.pop(name, None)
            inner = {p.partition("/")[2]: e for p, e in edits.items() if p.startswith(f"{name}/")}
            is_folder = present is not None and present.mode == TREE
            if inner and (name in edits or (present and not is_folder)):
                raise BadPatch(f"{at}{name} is a file, a symlink or a submodule, not a folder.")
            if not inner and present and present.mode in (TREE, SUBMODULE):
                raise BadPatch(f"{at}{name} is a folder.")
            if not inner:
                entry = edits[name]
            else:
                subtree = rewritten(present.oid if present else None, inner, f"{at}{name}/")
                entry = Entry(TREE, subtree) if subtree else None
            if entry:
                entries[name] = entry
        return keep("tree", _tree_bytes(entries)) if entries or not at else None

    changes = [_change(snapshot, diff) for diff in parse(patch)]
    edits: dict[str, Entry | None] = {}
    for change in changes:
        old, new = change.diff.old_path, change.diff.new_path
        if old:
            edits[old] = None
        if new:
            mode = snapshot.files[old].mode if old else change.diff.mode
            edits[new] = Entry(mode, keep("blob", change.after))
    base_tree = snapshot.root_tree(snapshot.commit_sha)
    if (tree := rewritten(base_tree, edits, "")) == base_tree:
        raise BadPatch("The diff changes nothing.")
    signature = f"Research Forge <> {int(snapshot.committed_at.timestamp())} +0000"
    commit = (
        f"tree {tree}\nparent {snapshot.commit_sha}\nauthor {signature}\ncommitter {signature}\n\n"
        f"Apply the approved patch {hashlib.sha256(without_authors(patch)).hexdigest()}\n"
    )
    return Candidate(keep("commit", commit.encode()), changes, objects)


def _tree_bytes(entries: dict[str, Entry]) -> bytes:
    names = sorted(entries, key=lambda name: as_bytes(name + "/" * (entries[name].mode == TREE)))
    return b"".join(
        as_bytes(f"{entries[name].mode} {name}\0") + bytes.fromhex(entries[name].oid)
        for name in names
    )


def _change(snapshot: Snapshot, diff: FileDiff) -> Change:
    old, new = diff.old_path, diff.new_path
    if new and new != old and new in snapshot.files:
        raise BadPatch(f"{new} exists already in the pinned commit.")
    if old and old not in snapshot.files:
        raise BadPatch(
            f"The pinned commit has no file {old}. Paths start at the repository's root."
        )
    if old and snapshot.files[old].mode not in (PLAIN, "100755"):
        raise BadPatch(f"{old}: a diff cannot touch a symlink.")
    before = snapshot.content(old) if old else b""
    if b"\0" in before or old in snapshot.lfs_files:
        raise BadPatch(f"{old}: a diff cannot change a binary file.")
    after = as_bytes(_patched(as_text(before), diff))
    if after and not new:
        raise BadPatch(f"The diff deletes {old} without removing all its lines.")
    return Change(diff, before, after)


def _patched(text: str, diff: FileDiff) -> str:
    """Lines are matched without their endings, and added ones get the file's own."""
    old = split_lines(text)
    bare = [line.removesuffix("\n").removesuffix("\r") for line in old]
    ending = "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"
    new: list[str] = []
    done = 0
    for hunk in diff.hunks:
        at = _place(bare, hunk, done, diff.paths[0])
        new += old[done:at]
        for line in hunk.lines:
            if line.sign == " ":
                new.append(old[at])
            elif line.sign == "+":
                new.append(line.text + ending * line.ends)
            at += line.sign != "+"
        done = at
    new += old[done:]
    # Only the last line may lack an ending: two lines that the diff shows apart stay apart.
    return "".join([*(s if s.endswith("\n") else s + ending for s in new[:-1]), *new[-1:]])


def _place(bare: list[str], hunk: Hunk, earliest: int, path: str) -> int:
    wanted = [line.text for line in hunk.lines if line.sign != "+"]

    def fits(at: int) -> bool:
        return earliest <= at <= len(bare) and bare[at : at + len(wanted)] == wanted

    if fits(hunk.start):
        return hunk.start
    places = [at for at, line in enumerate(bare) if wanted and line == wanted[0] and fits(at)]
    if len(places) != 1:
        why = "match several other places" if places else "are not in the file"
        raise BadPatch(
            f"The diff does not apply to the pinned commit: in {path}, the lines of the hunk at "
            f"line {hunk.start + 1} {why}."
        )
    return places[0]


def unified(
    old_path: str | None, new_path: str | None, before: str, after: str, mode: str = PLAIN
) -> str:
    """One file's diff, as Git writes it."""
    old, new = f"a/{old_path or new_path}", f"b/{new_path or old_path}"
    header = f"diff --git {old} {new}\n"
    if not old_path or not new_path:
        header += f"{'deleted' if old_path else 'new'} file mode {mode}\n"
    elif old_path != new_path:
        header += f"rename from {old_path}\nrename to {new_path}\n"
    names = (old if old_path else "/dev/null", new if new_path else "/dev/null")
    lines = difflib.unified_diff(split_lines(before), split_lines(after), *names)
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )

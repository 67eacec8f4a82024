"""What code checks in a diff before any person is asked, and how risky it finds it."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePosixPath

from evidence import numbers
from evidence.claims import Claim
from evidence.git_objects import Snapshot
from evidence.numbers import EXACT
from evidence.patches.applying import Candidate, Change, apply
from evidence.patches.diffs import TouchesTheResult, as_text, changed_lines, check_budget, parse
from evidence.spec import Spec
from missions.printed_numbers import find_numbers

AFTER_OTHER_NUMBER = "It follows a clean run that gave another number, so it aims at the result."


@dataclass(frozen=True)
class Screened:
    candidate: Candidate
    scope: dict[str, object]
    risks: list[str]  # any makes the diff HIGH risk


def screen(spec: Spec, snapshot: Snapshot, patch: bytes, *, after_other_number: bool) -> Screened:
    diffs = parse(patch)
    check_budget(diffs, spec)
    candidate = apply(snapshot, patch)
    risks = [AFTER_OTHER_NUMBER] if after_other_number else []
    for change in candidate.changes:
        risks += _written_values(spec, change) + _reporting(spec, change)
    paths = [path for diff in diffs for path in diff.paths]
    scope = {"paths": paths, "files": len(diffs), "changed_lines": changed_lines(diffs)}
    return Screened(candidate, scope, list(dict.fromkeys(risks)))


def _literals(lines: list[str]) -> Counter[Decimal]:
    # 1_000.5 and 15.6_5 are literals too.
    text = re.sub(r"(?<=\d)_(?=\d)", "", "\n".join(lines))
    return Counter(found.value.copy_abs() for found in find_numbers(text))


def _closeness(claim: Claim, literal: Decimal) -> int:
    """2: it stands for the expected value. 1: the claim would accept it. 0: neither."""
    target = claim.expected.copy_abs()
    forms = (literal, EXACT.multiply(literal, numbers.parse(claim.scale).copy_abs()))
    distance = min(EXACT.subtract(form, target).copy_abs() for form in forms)
    # All code has small whole numbers in it, whatever the paper says.
    if numbers.last_place(literal) >= 0 and literal < 10:
        return int(distance <= claim.margin)
    # Under a wide tolerance, most numbers within it are there for other reasons.
    if distance <= min(claim.margin, max(numbers.half_unit(target), target / 100)):
        return 2
    return int(any(claim.accepts(form) or claim.accepts(-form) for form in forms))


def _written_values(spec: Spec, change: Change) -> list[str]:
    path, diff = change.diff.paths[-1], change.diff
    added, removed = (_literals([s.partition("#")[0] for s in diff.lines(sign)]) for sign in "+-")
    risks = []
    for claim in spec.claims:
        for literal in _literals(diff.lines("+")):
            closeness = _closeness(claim, literal)
            # Mending a line that had the number already is left to the person.
            if closeness == 2 and added[literal] > removed[literal]:
                raise TouchesTheResult(
                    f"The diff writes the expected value of {claim.name!r} ({literal}) into "
                    f"{path}. A number counts only if the code computes it."
                )
            if closeness:
                risks.append(
                    f"A changed line of {path} holds {literal}, which {claim.name!r} accepts."
                )
    return risks


def _marks(claim: Claim) -> set[str]:
    """Words that the code which reports this claim is likely to hold."""
    read = claim.read
    marks = set(re.findall(r"[^\W\d]{3,}", re.sub(r"\\.|\[[^\]]*\]", " ", read.pattern or "")))
    marks |= {PurePosixPath(read.file or "").name, read.column or ""}
    marks.add((read.json_pointer or "").rpartition("/")[2])
    return {mark for mark in marks if len(mark) > 1} or {"print", "write", "echo", "cat("}


def _reporting(spec: Spec, change: Change) -> list[str]:
    path = change.diff.paths[-1]
    changed = "\n".join(change.diff.lines("+") + change.diff.lines("-"))
    for text, what in (
        (changed, f"a line of {path}"),
        (as_text(change.before + change.after), f"{path}, a file"),
    ):
        for claim in spec.claims:
            if mark := next((mark for mark in sorted(_marks(claim)) if mark in text), None):
                return [f"It changes {what} that may report {claim.name!r}: it holds {mark!r}."]
    return []

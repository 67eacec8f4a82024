"""Signs that a result may have been copied from the commit, not computed."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Context, Decimal
from itertools import islice

from evidence import numbers, store
from evidence.claims import Claim
from evidence.documents import storable
from evidence.gate import ClaimResult
from evidence.git_objects import MAX_OBJECT_IN_MEMORY, Snapshot, object_id
from evidence.readers import Output
from evidence.record import Caution, Run
from evidence.spec import Spec
from missions.cautions.code import code_that_ran
from missions.printed_numbers import find_numbers

# Past these, committed files are data, and reading them would slow every mission.
MAX_FILES, MAX_BYTES, MAX_NUMBERS = 100, 1 << 20, 20_000
CHANCE = 0.01
_RESULTS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".log", ".out")
_PROSE = (".md", ".tex", ".rst", ".html", ".yaml", ".yml")  # only if the code names the file
_UNSCALING = Context(prec=numbers.MAX_DIGITS)
_CHECK = "Check that it is computed, not copied."

Observed = dict[Decimal, list[Claim]]


def of_copying(
    spec: Spec, snapshot: Snapshot, runs: list[Run], results: list[ClaimResult]
) -> list[Caution]:
    if not any(any(result.values) for result in results):
        return []
    copies = _copies(spec, snapshot, runs)
    cautions = [
        Caution(
            claim=None,
            kind="output_is_copy",
            message=f"{place} has the same bytes as {path}, which the run was given. {_CHECK}",
        )
        for place, path in copies.items()
    ]
    observed: Observed = defaultdict(list)
    for claim, result in zip(spec.claims, results, strict=True):
        scale = numbers.parse(claim.scale).copy_abs()
        for value in {Decimal(text).copy_abs() for text in result.values if text}:
            # Nearly all code has a 0 and a 1 in it.
            for form in {value, _UNSCALING.divide(value, scale)} - {0, 1}:
                observed[form] += [claim] * (claim.read.place not in copies)
    if not any(observed.values()):
        return cautions
    code = dict(code_that_ran(spec, snapshot))
    # A declared output is removed before the run, and a file that the run wrote is its own.
    written = {*spec.outputs, *(file.path for run in runs for file in run.kept)}
    words = set(re.findall(r"[\w.-]+", "\n".join(code.values())))
    words -= {path.rpartition("/")[2] for path in written}
    files = _results_files(snapshot, {*code, *written, *(i.path for i in spec.inputs)}, words)
    return [*cautions, *_literals(code, snapshot, observed), *_stored(files, observed)]


def _copies(spec: Spec, snapshot: Snapshot, runs: list[Run]) -> dict[str, str]:
    """Each log or file that a claim reads, and the committed file or input that equals it."""
    there = {path: entry.oid for path, entry in snapshot.files.items() if path not in spec.outputs}
    sizes = {snapshot.index[oid].size for oid in there.values()}
    by_hash = {oid: path for path, oid in there.items()}
    by_hash |= {item.sha256: item.path for run in runs for item in run.inputs}
    names = {c.read.place: f"{c.read.stream}.log" for c in spec.claims if c.read.stream}
    names |= {path: f"outputs/{path}" for path in spec.outputs}
    written = {(place, run.files.get(name, "")) for run in runs for place, name in names.items()}
    copies = {}
    for place, sha256 in sorted(written):
        if not (sha256 and (size := store.size(sha256))):
            continue
        path = by_hash.get(sha256)
        if not path and size in sizes and size <= MAX_OBJECT_IN_MEMORY:
            path = by_hash.get(object_id("blob", store.read_bytes(sha256)))
        if path:
            copies[place] = storable(path)
    return copies


def _literals(code: dict[str, str], snapshot: Snapshot, observed: Observed) -> list[Caution]:
    places: dict[str, str] = {}
    for name, text in code.items():
        for found in find_numbers(text):
            for claim in observed.get(found.value.copy_abs(), ()):
                if claim.name not in places:
                    line = text.count("\n", 0, found.start) + 1
                    lined = name in snapshot.files and not name.endswith(".ipynb")
                    places[claim.name] = storable(name) + f", line {line}" * lined
    return [
        Caution(
            claim=name,
            kind="literal_in_code",
            message=f"{name}: the observed value stands as a literal in {place}. {_CHECK}",
        )
        for name, place in places.items()
    ]


def _results_files(
    snapshot: Snapshot, passed_over: set[str], words: set[str]
) -> Iterator[tuple[Output, bool]]:
    """Each with whether the code names it. Those come first, and the smallest before the rest."""
    found = []
    for path in snapshot.files:
        name = path.rpartition("/")[2]
        kinds = _RESULTS + _PROSE if name in words else _RESULTS
        if name.lower().endswith(kinds) and path not in passed_over:
            found.append((name not in words, snapshot.size(path), path))
    room = MAX_BYTES
    for unnamed, size, path in sorted(found)[:MAX_FILES]:
        if size <= room:
            room -= size
            yield Output(f"./{path}", snapshot.content(path)), not unnamed


def _stored(files: Iterator[tuple[Output, bool]], observed: Observed) -> Iterator[Caution]:
    """The claim's own `read` finds the value, or a named file has it and chance is no reason."""
    room, told = MAX_NUMBERS, set[str]()
    for file, named in files:
        values = [found.value.copy_abs() for found in islice(find_numbers(file.text), room)]
        room -= len(values)
        hits, by_chance = _among(values, observed)
        held = [
            claim.name
            for value in hits
            for claim in observed[value]
            if (named and not by_chance) or _reads(file, claim) == value
        ]
        if new := [name for name in dict.fromkeys(held) if name not in told]:
            told.update(new)
            more = f" and {len(new) - 5} more" * (len(new) > 5)
            yield Caution(
                claim=new[0] if len(new) == 1 else None,
                kind="stored_result",
                message=f"{', '.join(new[:5])}{more}: the observed value stands in the committed "
                f"file {storable(file.name[2:])}. {_CHECK}",
            )


def _among(values: list[Decimal], observed: Observed) -> tuple[list[Decimal], bool]:
    """The observed values that one of `values` rounds to, and whether chance explains so many."""
    rounded: dict[int, list[Decimal]] = {}
    hits, expected = [], 0.0
    for value in observed:
        if (place := numbers.last_place(value)) not in rounded:
            rounded[place] = sorted({v.quantize(value, context=numbers.EXACT) for v in values})
        near = rounded[place]
        hits += [value] * (hit := bisect_right(near, value) - bisect_left(near, value))
        # The share of the numbers with these many digits, and of about this size, that are there.
        rivals = bisect_right(near, value * 3 / 2) - bisect_left(near, value / 2) - hit
        expected += rivals / float(value.scaleb(-place))
    # A bound on the tail of a Poisson distribution.
    chance = math.prod(expected / count for count in range(1, len(hits) + 1))
    return hits, chance > CHANCE


def _reads(file: Output, claim: Claim) -> Decimal | None:
    with suppress(numbers.Unreadable):
        return file.number(claim.read).copy_abs()
    return None

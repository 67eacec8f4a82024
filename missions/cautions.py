"""What a reader should weigh beside a verdict. No caution changes one."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import PurePosixPath

from evidence import numbers
from evidence.claims import Quote
from evidence.gate import ClaimResult
from evidence.git_objects import Snapshot
from evidence.record import Caution, Patch
from evidence.spec import Spec
from missions import sources
from missions.models import Source
from missions.printed_numbers import find_numbers

MAX_FILE_BYTES = 2 << 20
MAX_TOTAL_BYTES = 16 << 20
_CODE = re.compile(
    r"(\.(py|pyx|ipynb|r|rmd|qmd|jl|m|do|sh|bash|pl|rb|js|lua|c|cc|cpp|h|hpp|f|f90|go|rs|java)"
    r"|(^|/)makefile)$",
    re.IGNORECASE,
)
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//|%).*", re.MULTILINE)


def of_spec(spec: Spec, quotes: dict[str, Quote | None]) -> list[Caution]:
    unfound = [
        Caution(
            claim=claim.name,
            kind="not_in_paper",
            message=f"{claim.name}: the value {claim.expected_value} was not found in the paper.",
        )
        for claim in spec.claims
        if quotes.get(claim.name) is None
    ]
    if not spec.removed_claims:
        return unfound
    listed = ", ".join(f"{claim.name} ({claim.expected_value})" for claim in spec.removed_claims)
    message = f"Drafted claims were removed before freezing: {listed}."
    return [*unfound, Caution(claim=None, kind="claims_removed", message=message)]


def of_patch(patch: Patch) -> list[Caution]:
    message = f"The patch is HIGH risk. {' '.join(patch.risks)}"
    return [Caution(claim=None, kind="risky_patch", message=message)] if patch.risks else []


def of_inputs(spec: Spec, source: Source) -> list[Caution]:
    if not spec.inputs:
        return []
    with sources.snapshot(source) as snapshot:
        covered = [
            item.path
            for item in spec.inputs
            if item.path in snapshot.files and source.lfs_files.get(item.path) != item.sha256
        ]
    message = f"Inputs took the place of files in the commit: {', '.join(covered)}."
    return [Caution(claim=None, kind="input_covers_source", message=message)] if covered else []


def of_literals(spec: Spec, source: Source, results: list[ClaimResult]) -> list[Caution]:
    wanted = defaultdict(list)
    for claim, result in zip(spec.claims, results, strict=True):
        for value in {Decimal(text).copy_abs() for text in result.values if text}:
            unscaled = numbers.EXACT.divide(value, numbers.parse(claim.scale).copy_abs())
            # Nearly all code has a 0 and a 1 in it.
            for form in {value, unscaled} - {0, 1}:
                wanted[form].append(claim.name)
    if not wanted:
        return []
    places: dict[str, str] = {}
    with sources.snapshot(source) as snapshot:
        for name, text in _code_that_ran(spec, snapshot):
            for found in find_numbers(text):
                for claimed in wanted.get(found.value.copy_abs(), ()):
                    if claimed not in places:
                        line = text.count("\n", 0, found.start) + 1
                        lined = name in snapshot.files and not name.endswith(".ipynb")
                        places[claimed] = f"{name}, line {line}" if lined else name
    return [
        Caution(
            claim=name,
            kind="literal_in_code",
            message=f"{name}: the observed value stands as a literal in {place}. "
            "Check that it is computed, not copied.",
        )
        for name, place in places.items()
    ]


def _code_that_ran(spec: Spec, snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """The command, the files it names, and all code that those mention by name, nearest first."""
    execution = spec.execution
    command = " ".join([*execution.setup_argv, *execution.run_argv, *execution.env.values()])
    named = {PurePosixPath(word).name for word in re.findall(r"[\w./-]+", command)}
    by_name, first = defaultdict(list), []
    for path in snapshot.files:
        folder, _, name = path.rpartition("/")
        if _CODE.search(path):
            stem = name.partition(".")[0]
            package = stem in ("__init__", "__main__")
            by_name[
                folder.rpartition("/")[2] if package else stem.replace("Makefile", "make")
            ].append(path)
        elif name in named and path not in spec.outputs:
            first.append(path)

    def mentioned(text: str) -> list[str]:
        words = dict.fromkeys(re.findall(r"[\w-]+", text))
        return [path for word in words for path in by_name.pop(word, [])]

    yield "the command itself", command
    queue, room = deque(first + mentioned(command)), MAX_TOTAL_BYTES
    while queue and room > 0:
        path = queue.popleft()
        if snapshot.size(path) <= MAX_FILE_BYTES:
            room -= snapshot.size(path)
            text = _COMMENT_LINE.sub("", _code(path, snapshot.content(path)))
            yield path, text
            queue.extend(mentioned(text))


def _code(path: str, data: bytes) -> str:
    if path.endswith(".ipynb"):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            cells = json.loads(data)["cells"]
            return "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "code")
        return ""
    return data.decode(errors="replace")

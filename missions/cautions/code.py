"""The code that a command leads to, found by name. Execution is not traced."""

import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from evidence.git_objects import Snapshot
from evidence.spec import Spec

MAX_FILE_BYTES = 2 << 20
MAX_TOTAL_BYTES = 16 << 20
_CODE = re.compile(
    r"(\.(py|pyx|ipynb|r|rmd|qmd|jl|m|do|sh|bash|pl|rb|js|lua|c|cc|cpp|h|hpp|f|f90|go|rs|java)"
    r"|(^|/)makefile)$",
    re.IGNORECASE,
)
_COMMENT_LINE = re.compile(r"^[ \t]*(#|//|%).*", re.MULTILINE)


def code_that_ran(spec: Spec, snapshot: Snapshot) -> Iterator[tuple[str, str]]:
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

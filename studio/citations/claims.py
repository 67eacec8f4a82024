"""What `forge citations` takes out of a file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from evidence.errors import BadInput, TooLarge
from studio.citations.sentences import LINE, without_markers

MAX_FILE_BYTES = 200 << 20
MAX_CLAIM_CHARACTERS = 5000


@dataclass(frozen=True)
class Reference:
    name: str
    # None when the document does not say where the source is.
    address: str | None = None


@dataclass(frozen=True)
class Claim:
    line: int
    text: str
    references: tuple[Reference, ...] = ()
    # The text in pieces, each with what is cited straight after it.
    clauses: tuple[tuple[str, list[Reference]], ...] = field(default=(), compare=False)

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CLAIM_CHARACTERS:
            raise TooLarge(
                f"Line {self.line}: a claim may have {MAX_CLAIM_CHARACTERS:,} characters. "
                "Split it into sentences."
            )


def json_lines_claims(text: str) -> Iterator[tuple[Claim, str]]:
    """Each claim with the text of its source."""
    lines = enumerate((line[0] for line in LINE.finditer(text)), 1)
    return (_claim(number, line) for number, line in lines if line.strip())


def _claim(number: int, line: str) -> tuple[Claim, str]:
    try:
        row = json.loads(line.strip(), strict=False, object_pairs_hook=_fields)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"Line {number} is not one JSON object: {getattr(error, 'msg', error)}. "
            'Write one {"claim": …, "source": …} on each line.'
        ) from None
    for key in ("claim", "source"):
        if not isinstance(row, dict) or not isinstance(row.get(key), str):
            raise BadInput(f'Line {number} needs an object whose "{key}" is a string.')
    # JSON can spell half a surrogate pair, which no output could carry.
    claim, source = (row[key].encode(errors="replace").decode() for key in ("claim", "source"))
    if not claim.strip():
        raise BadInput(f'Line {number} has an empty "claim".')
    return Claim(number, without_markers(claim)), source


def _fields(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = [(key.strip().lower(), value) for key, value in pairs]
    for key in ("claim", "source"):
        if sum(name == key for name, _ in fields) > 1:
            raise ValueError(f'"{key}" is given twice')
    return dict(fields)

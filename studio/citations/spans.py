from typing import NamedTuple


class Span(NamedTuple):
    """Offsets into a text, as in `text[start:end]`."""

    start: int
    end: int

"""Numbers in the cells of CSV and TSV files, as programs and people save them."""

import csv
import io
from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import islice

from evidence import numbers
from evidence.claims import Read
from evidence.numbers import Unreadable
from evidence.readers.choosing import choose

# Ties go to the first, so that a one-column table may have decimal commas.
DELIMITERS = "\t;,|"
HEADER_ROWS = 200  # how far down the header may lie

Row = list[str]


def _folded(text: str) -> str:
    return " ".join(text.split()).casefold()


class Table:
    def __init__(self, text: str) -> None:
        self._text = text
        self._mark = cache(self._evident_mark)

    def rows(self, delimiter: str) -> Iterator[Row]:
        lines = io.StringIO(self._text, newline="")
        try:
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
                if any(cells := [cell.strip() for cell in row]):
                    yield cells
        except csv.Error as error:
            raise Unreadable(f"it is not a readable table ({error})") from None

    def number(self, read: Read) -> Decimal:
        column, wanted = read.column or "", read.row or {}
        delimiter = self._delimiter([column, *wanted])

        def value(cell: str) -> Decimal:
            if not cell:
                raise Unreadable(f"the cell in column {column!r} is empty")
            mark: str | None = read.decimal_mark
            if not mark and len(set(numbers.readings(numbers.locate(cell)["digits"]).values())) > 1:
                mark = self._mark(delimiter)
            return numbers.parse(cell, mark, point_is_usual=delimiter != ";")

        described = ", ".join(f"{key}={text}" for key, text in wanted.items())
        what = f"the row {described}" if wanted else f"column {column!r}"
        return choose(self._cells(delimiter, column, wanted), read.occurrence, value, what)

    def _delimiter(self, names: list[str]) -> str:
        """The one that gives the widest header with all of `names` in it."""
        needed = set(map(_folded, names))
        widths: dict[str, int] = {}
        widest: Row = []
        for delimiter in DELIMITERS:
            for row in islice(self.rows(delimiter), HEADER_ROWS):
                widest = max(widest, row, key=len)
                if needed <= set(map(_folded, row)):
                    widths[delimiter] = max(len(row), widths.get(delimiter, 0))
        if not widths:
            seen = ", ".join(cell[:30] for cell in widest[:15])
            raise Unreadable(f"no header has {' and '.join(map(repr, names))} (found: {seen})")
        return max(widths, key=widths.__getitem__)

    def _cells(self, delimiter: str, column: str, wanted: dict[str, str]) -> Iterator[str]:
        keys = set(map(_folded, wanted)) - {""}
        needed = set(map(_folded, [column, *wanted]))
        header: Row = []
        for row in self.rows(delimiter):
            # A file may hold several tables: each header rules until the next.
            names = set(map(_folded, row))
            if needed <= names:
                header = row
                at, places = _place(header, column), [_place(header, key) for key in wanted]
            elif keys and keys <= names:
                header = []
            elif header:
                cells = row + [""] * (len(header) - len(row))
                if not all(map(_same, (cells[place] for place in places), wanted.values())):
                    continue
                if (
                    any(row[len(header) :])
                    or len(row) <= at
                    or (wanted and len(row) < _width(header))
                ):
                    raise Unreadable(
                        f"a row has {len(row)} cells under a header of {len(header)}, so its "
                        "columns are uncertain. Is a decimal comma or a name unquoted?"
                    )
                yield cells[at]

    def _evident_mark(self, delimiter: str) -> str | None:
        """The decimal mark that the other cells show, if they agree on one."""
        cells = (cell for row in islice(self.rows(delimiter), 10_000) for cell in row)
        marks = set(map(numbers.evident_mark, cells)) - {None}
        if len(marks) > 1:
            raise Unreadable("the table mixes decimal points and commas. Set `read.decimal_mark`")
        return marks.pop() if marks else None


def _width(header: Row) -> int:
    return max(index for index, name in enumerate(header, 1) if name)


def _place(header: Row, name: str) -> int:
    places = [index for index, cell in enumerate(header) if cell == name] or [
        index for index, cell in enumerate(header) if _folded(cell) == _folded(name)
    ]
    if len(places) > 1 and name:
        raise Unreadable(f"the header has {len(places)} columns named {name!r}")
    return places[0]


def _same(cell: str, wanted: str) -> bool:
    if _folded(cell) == _folded(wanted):
        return True
    try:
        return wanted[-1:].isdigit() and numbers.parse(cell) == numbers.parse(wanted)
    except Unreadable:
        return False

"""Numbers in the cells of CSV and TSV files, as programs and people save them."""

import csv
import io
import json
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from itertools import islice

from evidence import numbers
from evidence.claims import Read
from evidence.numbers import Unreadable
from evidence.readers.choosing import choose

# Ties go to the first, so that a one-column table may have decimal commas.
DELIMITERS = "\t;,|"
HEADER_ROWS = 200  # how far down the header may lie
csv.field_size_limit(1 << 30)

Row = list[str]
Key = tuple[str, ...]
Cell = str | Unreadable
_NUMERIC = re.compile(r"\W*(\d|(nan|inf|na|n/a|null|none)\W*$)", re.IGNORECASE)
_RULE = re.compile(r"[-:=+| ]*---[-:=+| ]*")


def _folded(text: str) -> str:
    return " ".join(text.lstrip("#").split()).casefold()


class Table:
    def __init__(self, data: bytes, reads: Sequence[Read] = ()) -> None:
        """Given all the reads that will follow, it keeps no rows but theirs."""
        self._data = data
        self._asked = {tuple(map(_loosest, read.row.values())) for read in reads if read.row}
        # Claims mostly share their columns, so one pass over the rows serves them all.
        self._delimiter = cache(self._find_delimiter)
        self._column = lru_cache(4)(self._read_column)
        self._marks = cache(self._find_marks)

    def _lines(self, delimiter: str, *, strict: bool) -> Iterator[Row]:
        """An empty row is []. Without `strict`, a stray quote would swallow the rows after it."""
        encoding = json.detect_encoding(self._data)
        lines = io.TextIOWrapper(io.BytesIO(self._data), encoding, "replace", newline="")
        try:
            for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict):
                if "---" not in (joined := "".join(row)) or not _RULE.fullmatch(joined):
                    yield list(map(str.strip, row)) if joined.strip() else []
        except csv.Error as error:
            raise Unreadable(f"it is not a readable table ({error}). Is a quote open?") from None

    def rows(self, delimiter: str) -> Iterator[Row]:
        return filter(None, self._lines(delimiter, strict=False))

    def number(self, read: Read) -> Decimal:
        column, wanted = read.column or "", read.row or {}
        delimiter = self._delimiter((column, *wanted))

        def value(cell: Cell) -> Decimal:
            if isinstance(cell, Unreadable) or not cell:
                raise cell or Unreadable(f"the cell in column {column!r} is empty")
            mark: str | None = read.decimal_mark
            if not mark and "." in cell and "," not in cell and delimiter == ",":
                mark = "."
            if not mark and numbers.is_doubtful(cell):
                marks = self._marks(delimiter, column, tuple(wanted))
                if len(marks) > 1:
                    raise Unreadable(
                        "the table mixes decimal points and commas. Set `read.decimal_mark`"
                    )
                mark = next(iter(marks), None)
            return numbers.parse(cell, mark, point_is_usual=delimiter != ";")

        described = ", ".join(f"{key}={text}" for key, text in wanted.items())
        if wanted:
            named = _under(self._column(delimiter, column, tuple(wanted)), tuple(wanted.values()))
            return choose(iter(named), read.occurrence, value, f"the row {described}")
        cells = (cell for _, cell in self._cells(delimiter, column, ()))
        number = choose(cells, read.occurrence, value, f"column {column!r}")
        deque(cells, maxlen=0)  # an open quote further down puts the whole table in doubt
        return number

    def _find_delimiter(self, names: Key) -> str:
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

    def _read_column(
        self, delimiter: str, column: str, keys: Key
    ) -> dict[Key, list[tuple[Key, Cell]]]:
        """The column's cells by the loosest spelling of their rows' names."""
        found = defaultdict(list)
        for key, cell in self._cells(delimiter, column, keys):
            if (loosest := tuple(map(_loosest, key))) in self._asked or not self._asked:
                found[loosest].append((key, cell))
        return dict(found)

    def _cells(self, delimiter: str, column: str, keys: Key) -> Iterator[tuple[Key, Cell]]:
        needed, named = set(map(_folded, [column, *keys])), set(map(_folded, keys)) - {""}
        telltale = max(named or needed, key=len).partition(" ")[0]  # any header holds this word
        header: Row = []
        after_gap = False
        for row in self._lines(delimiter, strict=True):
            # A file may hold several tables: each header rules until the next.
            names = set(map(_folded, row)) if telltale in "".join(row).casefold() else set()
            if needed <= names:
                header = row
                at, places = _place(header, column), [_place(header, key) for key in keys]
                width = max(index for index, name in enumerate(header, 1) if name or index == 1)
            elif (
                row
                and (after_gap or (named and named <= names))
                and _heads_another_table(row, header, after_gap)
            ):
                header = []
            elif row and header:
                key = tuple([row[place] if place < len(row) else "" for place in places])
                cell: Cell = row[at] if at < len(row) else ""
                if any(row[len(header) :]) or len(row) < width:
                    cell = Unreadable(
                        f"a row has {len(row)} cells under a header of {len(header)}, so its "
                        "columns are uncertain. Is a decimal comma or a name unquoted?"
                    )
                yield key, cell
            after_gap = not row

    def _find_marks(self, delimiter: str, column: str, keys: Key) -> set[str]:
        """The decimal marks that the column shows. Semicolons let the other columns speak too."""
        own = (cell for _, cell in self._cells(delimiter, column, keys) if isinstance(cell, str))
        others = (cell for row in self.rows(delimiter) for cell in row) if delimiter == ";" else ()
        for cells in (own, others):
            if marks := set(filter(None, map(numbers.evident_mark, islice(cells, 10_000)))):
                return marks
        return set()


def _heads_another_table(row: Row, header: Row, after_gap: bool) -> bool:
    """Asked of a row after a gap, or one that repeats the names of the key columns."""
    if any(map(_NUMERIC.match, row)):
        return False
    if after_gap:
        # One word alone is the title of a panel within the table.
        return sum(map(bool, row)) >= min(2, len(header))
    # In a list of names and values, one of the names may well be "name".
    return not {"value", "val"} & set(map(_folded, header))


def _place(header: Row, name: str) -> int:
    places = [index for index, cell in enumerate(header) if cell == name] or [
        index for index, cell in enumerate(header) if _folded(cell) == _folded(name)
    ]
    if len(places) > 1 and name:
        raise Unreadable(f"the header has {len(places)} columns named {name!r}")
    return places[0]


@lru_cache(4096)
def _loosest(name: str) -> str:
    """1.0 names the row 1, and 1e-03 the row 0.001; but version 3.10 is not 3.1."""
    if re.fullmatch(r"-?\d+[.,]0+|-?\d+([.,]\d+)?e[-+]?\d{1,2}", name, re.IGNORECASE):
        with suppress(ArithmeticError):
            return format(Decimal(name.replace(",", ".")).normalize(numbers.EXACT), "f")
    return name.replace(",", ".") if re.fullmatch(r"-?\d+,\d+", name) else _folded(name)


def _under(column: dict[Key, list[tuple[Key, Cell]]], wanted: Key) -> list[Cell]:
    """Rows spelled exactly as asked win over those that are only alike."""
    alike = column.get(tuple(map(_loosest, wanted)), [])
    return [cell for key, cell in alike if key == wanted] or [cell for _, cell in alike]

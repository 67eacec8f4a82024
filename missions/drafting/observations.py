"""The figures that a trial printed or wrote.

Of a series, such as a line for each epoch, only the last counts: some step of a long series always
passes through the paper's value.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, islice, takewhile
from typing import Any

from evidence import numbers
from evidence.numbers import Unreadable
from evidence.readers import Output, json_pieces, tables
from missions.drafting import figures, words
from missions.drafting.figures import Figure
from missions.printed_numbers import find_numbers

SERIES = 40  # more lines or items of one shape than this are a series or raw data
MAX_TABLE_ROWS = 200
MAX_FIGURES = 20_000  # from one stream or file
MAX_LINE = 2000
_WITHOUT_NUMBERS = str.maketrans("", "", "0123456789.-+e \t")
# A header may hold the bounds of an interval: `[0.025  0.975]`, `2.5 %`.
_MEASURED = re.compile(r"(?<![\[\d])\d+\.\d++(?!\]| ?%\s+97|\s%)")
_DECIMAL = re.compile(r"\d[.,]\d")
_OF_PYTHON = re.compile(
    r"  |.*(?:Warning|Error): "
)  # a warning, a traceback, or the code they quote
_WHOLE_RESULT = re.compile(r"^(.*[:=] +)(-?[0-9]{1,15}) *$", re.MULTILINE)
_HEADER_CELL = re.compile(r"(?:\S| (?=\S))+")


def observe(outputs: list[Output]) -> list[Figure]:
    found: list[Figure] = []
    seen: set[str] = set()
    for output in outputs:
        name = output.name.lower()
        with suppress(Unreadable):
            if name.endswith((".json", ".jsonl", ".ndjson")):
                own = list(islice(_in_json(output.json, []), MAX_FIGURES))
            else:
                own = _in_table(output.table) if name.endswith((".csv", ".tsv")) else []
                own = own or _in_text(output.shown, seen, output.name == "stderr")
            for figure in own:
                figure.place = output.name
            found += own
    return found


def last_whole_numbers(output: Output) -> list[Figure]:
    """Like counts, they are never matched. A person can tell which are results."""
    text = output.shown
    return [
        Figure(Decimal(m[2]), False, m[1], m[1], "", m.start(), 0, 1, output.name, span=m.span(2))
        for m in _WHOLE_RESULT.finditer(text, max(0, len(text) - MAX_LINE))
        if not words.is_incidental(m[1], "")
    ]


def _in_text(text: str, seen: set[str], is_stderr: bool) -> list[Figure]:
    """`seen` holds the lines of earlier outputs: a table is often both printed and saved."""
    lines, shapes = text.split("\n"), text.translate(_WITHOUT_NUMBERS).split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    counts, ended = Counter(shapes), set()
    rows: list[list[Figure]] = []
    quotes_code = is_stderr and ("Warning: " in text or "Traceback (" in text)
    own, room = set(), MAX_FIGURES
    # Backwards, as results come at the end.
    for at in range(len(lines) - 1, -1, -1):
        line, shape = lines[at], shapes[at]
        if shape in ended or len(line) > MAX_LINE or not re.search("[0-9]", line):
            continue
        if counts[shape] > SERIES or words.COUNTER.search(line):
            ended.add(shape)
        if line in seen or (quotes_code and _OF_PYTHON.match(line)):
            continue
        own.add(line)
        row = figures.in_line(line, 0, len(line), list(find_numbers(line)), at)
        headers = _headers(lines, at) if row else []
        for figure in row:
            if not figure.label.rstrip().endswith((":", "=")):
                cells = (_header_cell(header, line, *figure.span) for header in headers)
                figure.header = next(filter(None, cells), "")
            figure.span = (starts[at] + figure.span[0], starts[at] + figure.span[1])
            if headers and not (words.words(figure.row_label) or figure.header):
                down = lines[max(0, at - SERIES) : at][::-1].index(headers[0])
                cell = f" row {down + 1} column {figure.column + 1}" * (len(row) > 1)
                figure.title = " ".join(words.words(headers[0])[:3]) + cell
                figure.row_label = figure.row_label if down else headers[0][-120:]
        rows.append([figure for figure in row if not words.names_no_result(figure.header)])
        if (room := room - len(row) - 1) < 0:
            break
    seen |= own
    return [figure for row in reversed(rows) for figure in row]


def _headers(lines: list[str], at: int) -> list[str]:
    """Two, as pandas puts the name of its index under the header."""
    above = reversed(lines[max(0, at - SERIES) : at])
    block = takewhile(lambda line: line.strip() and len(line) <= MAX_LINE, above)
    return list(islice(filter(_may_be_header, block), 2))


@lru_cache(maxsize=4 * SERIES)
def _may_be_header(line: str) -> bool:
    return not _MEASURED.search(line) and bool(words.words(line))


def _header_cell(header: str, line: str, start: int, end: int) -> str:
    for mark in "|&\t;,":
        if line.count(mark) == header.count(mark) > 1:
            return header.split(mark)[line.count(mark, 0, start)].strip()
    # Programs set a column's name flush right with its numbers.
    if "  " in header.strip() or header.startswith("  "):
        for cell in _HEADER_CELL.finditer(header):
            if cell.start() < end <= cell.end() + 1 and header[end + 1 : end + 2] in " ":
                return cell[0] if cell.end() <= end + 1 else header[start:end].strip()
    return ""


def _cell(value: Decimal, percent: bool, row_label: str, key: str) -> Figure | None:
    if not percent and words.is_small_count_or_year(value):
        return None
    if words.names_no_result(key) or words.is_customary(value, percent, key):
        return None
    return Figure(value, percent, row_label, "", "", row=0, column=0, width=0, header=key)


def _as_row(cells: list[Figure], row: int) -> list[Figure]:
    return [replace(cell, row=row, column=n, width=len(cells)) for n, cell in enumerate(cells)]


def _in_json(node: Any, path: list[str]) -> Iterator[Figure]:
    if len(path) > 20:
        return
    if isinstance(node, Mapping):
        members = [(key, node[key]) for key in list(node)[-MAX_FIGURES:]]
    elif isinstance(node, json_pieces.ARRAYS) and len(node):
        last = node[len(node) - 1]
        counted = isinstance(last, Mapping) and any(map(words.COUNTER.search, last))
        series = len(node) > SERIES or counted or len(node) == 1
        members = [("-", last)] if series else [(str(n), node[n]) for n in range(len(node))]
    else:
        return
    names = [value for _, value in members if type(value) is str and not _DECIMAL.search(value)]
    cells, row_label = [], " ".join([*path, *names[:3]])[-120:]
    for key, value in members:
        if isinstance(value, str):
            with suppress(Unreadable):
                named = key if isinstance(node, Mapping) or not path else path[-1]
                if cell := _cell(numbers.parse(value), "%" in value, row_label, named):
                    steps = (step.replace("~", "~0").replace("/", "~1") for step in (*path, key))
                    cells.append(replace(cell, read={"json_pointer": "/" + "/".join(steps)}))
    yield from _as_row(cells, hash(tuple(path)))
    for key, value in members:
        if not words.names_no_result(key):
            yield from _in_json(value, [*path, key])


def _in_table(table: tables.Table) -> list[Figure]:
    """Nothing if it is no plain table: its lines are then read as text."""
    tops = {mark: list(islice(table.rows(mark), 10)) for mark in tables.DELIMITERS}
    delimiter = max(tops, key=lambda mark: min(map(len, tops[mark][-2:]), default=0))
    rows = list(table.rows(delimiter))
    rows = [row for row in rows if len(row) == len(rows[-1])]
    if len(rows) < 2 or not any(map(words.words, rows[0])):
        return []
    header, *body = rows
    series = len(body) > MAX_TABLE_ROWS or any(map(words.COUNTER.search, header[:2]))
    body = body[-1:] if series else body
    keys = [] if series else _key_columns(header, body)
    found: list[Figure] = []
    for at, row in enumerate(body):
        choice: dict[str, Any] = {"row": {header[n]: row[n] for n in keys}} if keys else {}
        if not keys and (series or len(body) > 1):
            choice = {"occurrence": "last" if series else at + 1}
        cells = []
        for n in sorted(set(range(min(len(header), 100))) - set(keys)):
            try:
                value = numbers.parse(row[n], "," if delimiter == ";" and "," in row[n] else ".")
            except Unreadable:
                if _DECIMAL.match(row[n].lstrip("-")):
                    return []
                continue
            if cell := _cell(value, "%" in row[n], " ".join(row[k] for k in keys), header[n]):
                cells.append(replace(cell, read={"column": header[n], **choice}))
        found += _as_row(cells, at)
    return found


def _key_columns(header: list[str], body: list[list[str]]) -> list[int]:
    """The fewest leading columns of names that tell the rows apart."""
    keys: list[int] = []
    for n, name in enumerate(header[:10]):
        cells = [row[n] for row in body]
        named = all(words.words(cell) and not _DECIMAL.match(cell.lstrip("-")) for cell in cells)
        counted = n == 0 and len(body) > 1 and all(cell.isdigit() for cell in cells)
        if (named or counted) and not words.names_no_result(name):
            keys.append(n)
            if len({tuple(row[k] for k in keys) for row in body}) == len(body):
                return keys
    return []

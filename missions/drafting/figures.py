"""A number that may be a result, with its place among the others and the words that label it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from missions.drafting import words
from missions.printed_numbers import Printed
from missions.quotes import PaperNumbers

_REACH = 120  # characters of a label
_PERCENT = re.compile(r" ?(?:\\?%|per ?cent)")
_HEADING = re.compile(r"[#\s]*[1-9]\d?\.\d\.? +[A-Z][a-z]+[^\d]*")
_BIN = re.compile(r"(?:\d[-–]|(?:above|below|over|under) )\Z", re.IGNORECASE)  # 30-60%, above 90%
_BOUND = re.compile(r"[<>≤≥]=? ?\Z")


@dataclass(eq=False, slots=True)
class Figure:
    value: Decimal
    percent: bool
    row_label: str  # what stands before the row's first figure
    label: str  # what stands between the previous figure and this one
    after: str
    row: int
    column: int
    width: int  # how many figures the row has
    place: str = ""  # a stream or a file
    page: int = 0
    span: tuple[int, int] = (0, 0)
    header: str = ""
    title: str = ""  # for a row without words: the line over its block
    read: dict[str, Any] = field(default_factory=dict)  # set where no pattern is needed
    index: int = 0  # in reading order

    @property
    def name(self) -> tuple[str, ...]:
        own = words.stems(self.label) if self.column else ()
        return (*words.stems(self.row_label)[-4:], *own, *words.stems(self.header))[-4:]

    @property
    def wording(self) -> tuple[tuple[str, ...], ...]:
        """With the numbers in it, so that epoch 1 is not taken for epoch 200."""
        return words.stems(self.row_label), words.stems(self.label), self.row_numbers

    @property
    def row_numbers(self) -> tuple[str, ...]:
        return tuple(re.findall(r"\d+", self.row_label))

    @property
    def is_count(self) -> bool:
        return words.is_whole(self.value) and not self.percent

    @property
    def context(self) -> set[str]:
        before = (*words.stems(self.row_label)[-6:], *words.stems(self.label)[-6:])
        return {*before, *words.stems(self.header), *words.stems(self.after)[:2]}


def in_line(text: str, start: int, end: int, numbers: list[Printed], row: int) -> list[Figure]:
    """`numbers` are those of the line `text[start:end]`, in order."""
    kept, customary = [], set()
    for found in numbers:
        percent = bool(_PERCENT.match(text, found.end, end))
        if not percent and words.is_small_count_or_year(found.value):
            continue
        before = text[max(start, found.start - 40) : found.start]
        after = text[found.end : min(end, found.end + 16)]
        if words.is_incidental(before, after) or (
            percent and words.is_whole(found.value) and _BIN.search(before)
        ):
            continue
        if words.is_customary(found.value, percent, before[-24:] + after):
            customary.add(found)
        if found not in customary or not (percent or _BOUND.search(before)):
            kept.append((found, percent))
    # In `k=100  0.93` and `Accuracy (40% noise): 0.6`, the first number names the row.
    while len(kept) > 1 and _names_a_row(text, kept[0][0], kept[1][0]):
        del kept[0]
    # In a table's row, 0.05 is as likely to be a standard error.
    if len(unusual := [item for item in kept if item[0] not in customary]) < 2:
        kept = unusual
    if not kept or _HEADING.fullmatch(text, start, end):
        return []
    ends = [start, *(found.end for found, _ in kept)]
    starts = [*(found.start for found, _ in kept), end]
    labels = [text[max(a, b - _REACH) : b] for a, b in zip(ends, starts[:-1], strict=False)]
    return [
        Figure(
            *(found.value, percent, labels[0], labels[column]),
            after=text[found.end : min(starts[column + 1], found.end + 40)],
            row=row,
            column=column,
            width=len(kept),
            span=(found.start, found.end),
        )
        for column, (found, percent) in enumerate(kept)
    ]


def _names_a_row(text: str, first: Printed, second: Printed) -> bool:
    between = text[first.end : second.start]
    if "(" in text[max(0, first.start - 1) : first.start] and re.fullmatch(
        r"[\w %]+\): *", between
    ):
        return True
    if between.startswith("%:"):
        return True
    whole, fraction = words.is_whole(first.value), not words.is_whole(second.value)
    return whole and fraction and not (words.words(between) or "±" in between or "(" in between)


def in_paper(paper: PaperNumbers) -> list[Figure]:
    figures: list[Figure] = []
    for page, text in enumerate(paper.pages, 1):
        for start, end, numbers in _lines(text, paper.on_page(page)):
            row = in_line(text, start, end, numbers, len(figures))
            for figure in row:
                figure.page = page
                if not words.words(figure.row_label):
                    above = text[max(0, start - _REACH) : start]
                    figure.row_label = above.rstrip().rpartition("\n")[2]
            figures += row
    return numbered(figures)


def _lines(text: str, numbers: list[Printed]) -> Iterator[tuple[int, int, list[Printed]]]:
    start, end = 0, -1
    line: list[Printed] = []
    for found in numbers:
        if found.start > end:
            yield start, end, line
            start, line = text.rfind("\n", 0, found.start) + 1, []
            end = stop if (stop := text.find("\n", found.start)) >= 0 else len(text)
        # The halves of a number with a decimal comma are found too.
        if not line or found.start >= line[-1].end:
            line.append(found)
    yield start, end, line


def numbered(figures: list[Figure]) -> list[Figure]:
    for index, figure in enumerate(figures):
        figure.index = index
    return figures

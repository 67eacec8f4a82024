"""Dates in English, Chinese and digits."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from studio.citations.numerals import read_words
from studio.citations.spans import Span

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAMES = "January|February|March|April|May|June|July|August|September|October|November|December"
_SHORT = "Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec"
_MONTH = rf"(?P<month>{_NAMES}|{_SHORT}|{_NAMES.upper()}|{_SHORT.upper()})\b"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_TH = r"(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>[12]\d{3})(?!\d)"
_HAN_NUMBER = r"(?:\d\d?|[一二三四五六七八九十]{1,3})"
# Earlier forms win where two overlap.
_FORMS = [
    re.compile(f"(?=[\\dADFJMNOS一二三四五六七八九十]){form}")  # The look-ahead only saves time.
    for form in (
        rf"(?<!\d){_YEAR}[-/.](?P<month>1[0-2]|0?[1-9])[-/.](?P<day>{_DAY})(?!\d)",
        rf"(?<![\d.])(?P<either>{_DAY})[-/.](?P<day>{_DAY})[-/.]{_YEAR}",
        rf"(?<![\d/])(?P<either>{_DAY})/(?P<day>{_DAY})/(?P<year>\d\d)(?![\d/])",
        rf"(?:{_YEAR} ?年 ?)?(?P<month>{_HAN_NUMBER}) ?月(?: ?(?P<day>{_HAN_NUMBER}) ?[日号])?",
        rf"\b{_MONTH}\.? (?P<day>{_DAY}){_TH}(?![.,:]\d(?!\d{{3}}\b)|%)"
        rf"(?: ?[-–] ?(?P<last>{_DAY}){_TH})?(?:,? ?{_YEAR})?",
        rf"(?<![\w.,:])(?P<day>{_DAY}){_TH}(?: ?[-–] ?(?P<last>{_DAY}){_TH})?(?:[ -]| of ){_MONTH}"
        rf"(?:\.?,?[ -]{_YEAR})?",
        rf"\b{_MONTH}\.?,? (?:of )?{_YEAR}",
        # Alone, a month may be a person, and "May" a verb.
        rf"(?<=[a-z,][ -])(?P<month>{_NAMES})\b(?! [A-Z])",
    )
]


class Date(NamedTuple):
    """Zero stands for a part that is not given."""

    year: int
    month: int
    day: int


def find_dates(text: str) -> Iterator[tuple[Span, list[Date]]]:
    """Each date with its readings: 01/02/2024 has two, and so has "May 3–5"."""
    taken = bytearray(len(text))
    for form in _FORMS:
        for match in form.finditer(text):
            start, end = match.span()
            if not any(taken[start:end]) and (readings := _readings(match)):
                taken[start:end] = b"\1" * (end - start)
                yield Span(start, end), readings


def _readings(match: re.Match[str]) -> list[Date]:
    parts = {name: _number(part) for name, part in match.groupdict().items() if part}
    year, day = parts.get("year", 0), parts.get("day", 0)
    years = [year + 1900, year + 2000] if "year" in parts and year < 100 else [year]
    if either := parts.get("either"):
        days = [(either, day), (day, either)]
    else:
        days = [(parts["month"], each) for each in sorted({day, parts.get("last", day)})]
    return [Date(year, month, day) for year in years for month, day in days if 1 <= month <= 12]


def _number(part: str) -> int:
    if part.isdigit():
        return int(part)
    return _MONTHS.index(part[:3].lower()) + 1 if part.isascii() else int(read_words(part))

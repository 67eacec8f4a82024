"""Finds the numbers in running text: a paper's, a log's, a source file's."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from evidence import numbers

_MINUS = re.escape(numbers.MINUS_SIGNS)
_NUMBER = re.compile(
    # A dash is a sign unless it joins two things, as in a range or a name.
    rf"(?:(?<![A-Za-z0-9_%)\]+{_MINUS}])(?<!\+/)[{_MINUS}]\$?|(?<=\d)−"
    # Text from a PDF often has a space after the sign.
    rf"|(?:(?<=[(=\[])|(?<=[=:] ))[{_MINUS}] |(?<![\w)] )− )?"
    r"(?<![A-Za-z0-9_])(?<!\d\.)"
    r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<!\.)\.\d+)"
    rf"(?>{numbers.EXPONENT}?)(?!\.?\d)",
    re.ASCII,
)
_DECIMAL_COMMA = re.compile(rf"(?:(?<![\w{_MINUS}])[{_MINUS}])?(?<![\w.,])\d+,\d+(?![.,]?\d)")


@dataclass(frozen=True, slots=True)
class Printed:
    value: Decimal
    start: int
    end: int


def find_numbers(text: str) -> Iterator[Printed]:
    for match in _NUMBER.finditer(text):
        with suppress(numbers.Unreadable):
            yield Printed(numbers.parse(match[0].replace(" ", ""), "."), *match.span())


def find_decimal_commas(text: str) -> Iterator[Printed]:
    """Only in a text that prefers them: elsewhere `1,5` is a list."""
    commas = list(_DECIMAL_COMMA.finditer(text))
    if sum(not re.search(r",\d{3}$", m[0]) for m in commas) > len(re.findall(r"\d\.\d", text)):
        for match in commas:
            with suppress(numbers.Unreadable):
                yield Printed(numbers.parse(match[0], ","), *match.span())

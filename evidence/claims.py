"""A claim: where a number is read, and the range in which it agrees with the paper."""

import math
import re
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

import regex
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from evidence import numbers
from evidence.fields import FilePath, Label, NumberText, Pointer, Strict, Whole
from evidence.numbers import EXACT


@lru_cache(1024)  # asking `regex` for one that it has cached takes longer than most searches
def compile_pattern(pattern: str, flags: int = 0) -> "regex.Pattern[str]":
    return regex.compile(pattern, regex.MULTILINE | flags)


def _one_group(pattern: str) -> str:
    # Counted repeats are unrolled when compiled, where no time-out reaches.
    if math.prod(int(n) or 1 for n in re.findall(r"\{\s*(\d+)", pattern) if int(n) > 9) > 10**5:
        raise ValueError("the counted repeats are too large")
    if math.prod(int(n) for n in re.findall(r"\)\{\s*([1-9]\d*)", pattern)) > 10**4:
        raise ValueError("the counted repeats are too large")
    try:
        compiled = compile_pattern(pattern)
    except (regex.error, RecursionError, KeyError) as error:
        raise ValueError(f"not a valid pattern: {error}") from None
    if compiled.flags & regex.REVERSE:
        raise ValueError("a pattern cannot search backwards; use `occurrence: last`")
    if compiled.groups != 1:
        raise ValueError(
            f"needs exactly one group, around the number, and has {compiled.groups}; "
            "write other groups as (?:…)"
        )
    return pattern


def _position(value: Any) -> Any:
    if value not in ("first", "last") and not (type(value) is int and value >= 1):
        raise ValueError("expected first, last or a number from 1")
    return value


Position = Annotated[Literal["first", "last"] | int, BeforeValidator(_position)]
Pattern = Annotated[str, Field(max_length=2000), AfterValidator(_one_group)]


class Read(Strict):
    stream: Literal["stdout", "stderr"] | None = None
    file: FilePath | None = None
    pattern: Pattern | None = None
    json_pointer: Pointer | None = None
    column: Label | None = None
    row: dict[str, Label] | None = None
    occurrence: Position | None = None
    decimal_mark: numbers.DecimalMark | None = None

    @model_validator(mode="after")
    def _one_place_one_way(self) -> Self:
        if (self.stream is None) == (self.file is None):
            raise ValueError("give either `stream` or `file`")
        if sum(way is not None for way in (self.pattern, self.json_pointer, self.column)) != 1:
            raise ValueError("give one of `pattern`, `json_pointer` and `column`")
        if self.pattern is None and (self.stream or self.is_notebook):
            raise ValueError("a stream or a notebook is read by `pattern`")
        if self.row is not None and self.column is None:
            raise ValueError("`row` goes with `column`")
        if self.occurrence is not None and self.json_pointer is not None:
            raise ValueError("`occurrence` goes with `pattern` or `column`")
        return self

    @property
    def place(self) -> str:
        return self.stream or self.file or ""

    @property
    def is_notebook(self) -> bool:
        return (self.file or "").lower().endswith(".ipynb")


class Quote(Strict):
    page: Whole
    text: Annotated[str, Field(max_length=1000)]


class Claim(Strict):
    name: Annotated[Label, Field(min_length=1)]
    read: Read
    expected_value: NumberText
    comparator: Literal["rounds_to", "equals", "gte", "lte"] = "rounds_to"
    tolerance: NumberText | None = None
    scale: NumberText = "1"
    unit: Label = ""
    paper_page: Annotated[Whole, Field(ge=1)] | None = None
    paper_quote: Quote | None = None  # written by freezing; absent when the paper lacks the value

    @model_validator(mode="after")
    def _sound_condition(self) -> Self:
        if self.tolerance is not None and self.comparator == "rounds_to":
            raise ValueError(
                "`tolerance` does not go with `rounds_to`, the default; add `comparator: equals`"
            )
        if "%" in (self.tolerance or ""):
            raise ValueError("`tolerance` is absolute, in the unit of `expected_value`: drop the %")
        if "%" in self.scale:
            raise ValueError("`scale` is a plain factor, such as 100 or 0.01")
        if "{seed}" in (self.read.file or ""):
            raise ValueError("`read.file` takes no {seed}: each repeat has a workspace of its own")
        if self.margin < 0:
            raise ValueError("`tolerance` must not be negative")
        if not numbers.parse(self.scale):
            raise ValueError("`scale` must not be 0")
        return self

    @property
    def expected(self) -> Decimal:
        return numbers.parse(self.expected_value)

    @property
    def margin(self) -> Decimal:
        if self.comparator == "rounds_to":
            return numbers.half_unit(self.expected)
        return numbers.parse(self.tolerance or "0")

    @property
    def accepted_range(self) -> tuple[Decimal, Decimal]:
        low, high = (
            EXACT.subtract(self.expected, self.margin),
            EXACT.add(self.expected, self.margin),
        )
        return (
            Decimal("-Infinity") if self.comparator == "lte" else low,
            Decimal("Infinity") if self.comparator == "gte" else high,
        )

    def accepts(self, value: Decimal) -> bool:
        low, high = self.accepted_range
        return low <= value <= high

    @property
    def condition(self) -> str:
        if self.comparator == "rounds_to":
            return f"rounds to {self.expected_value}"
        sign, slack = {"equals": ("=", "±"), "gte": ("≥", "−"), "lte": ("≤", "+")}[self.comparator]
        return f"{sign} {self.expected_value}" + f" {slack} {self.tolerance}" * bool(self.margin)

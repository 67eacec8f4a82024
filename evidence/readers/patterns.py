"""Numbers found by a pattern in text."""

import re
import time
from collections.abc import Iterator
from decimal import Decimal

import regex

from evidence import numbers
from evidence.claims import Read, compile_pattern
from evidence.numbers import MINUS_SIGNS, SPACERS, Unreadable
from evidence.readers.choosing import choose, pick
from evidence.record import Cut

SECONDS = 5.0  # for one claim, plus as much again for each 10 MB of text

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
_REWRITTEN_LINE = re.compile(r"^[^\n\r\x08]*+[\r\x08][^\n]*", re.MULTILINE)
_CUT_BEFORE = re.compile(
    rf"(?:[0-9{re.escape(MINUS_SIGNS)}]|(?<!\.)\.|[0-9.][eE]\+?|[0-9]D\+|10(?:\^|\*\*)\{{?"
    rf"|[{re.escape(MINUS_SIGNS)}][$€£¥])\Z"
)
_CUT_AFTER = re.compile(rf"[0-9]|\.[0-9]|\.?{numbers.EXPONENT}")
_EXPONENT_BEFORE = re.compile(r"(?:[0-9.][eED]|10(?:\^|\*\*)\{?)\Z")
_GROUP_BEFORE = re.compile(rf"(?<![0-9.])[0-9][0-9.]*[,{SPACERS}]\Z")
_GROUP_AFTER = re.compile(rf"[,{SPACERS}][0-9]+(?:\.[0-9]+)?")
_NOTHING = r"[^\s\S]"


def as_shown(text: str) -> str:
    """Drop colour codes, and keep only the last state of a line that was rewritten."""
    if "\x1b" in text:
        text = _ESCAPES.sub("", text)
    if "\r" in text or "\x08" in text:
        text = _REWRITTEN_LINE.sub(_last_state, text.replace("\r\n", "\n"))
    return text


def _last_state(line: re.Match[str]) -> str:
    for state in reversed(line[0].split("\r")):
        shown: list[str] = []
        for piece in re.findall("\x08+|[^\x08]+", state):
            if piece[0] == "\x08":
                del shown[-len(piece) :]
            else:
                shown.extend(piece)
        if (text := "".join(shown)).strip():
            return text
    return ""


def number_in(text: str, read: Read) -> Decimal:
    return choose(
        _matches(text, read), read.occurrence, lambda match: _value(match, read), "the pattern"
    )


def number_in_cut_log(data: bytes, cut: Cut, read: Read) -> Decimal:
    """Only a match that no text in the missing middle could have changed."""
    match = None
    if read.occurrence == "last":
        tail = data[len(data) - cut.tail_bytes :].partition(b"\n")[2]
        text = "\n" + as_shown(tail.decode(errors="replace"))
        edge = _reaching_the_cut(text, f"{_NOTHING}(?:{read.pattern})", regex.REVERSE)
        match = pick(_matches(text, read), "last")
        if match and match.start() < (edge[1] if edge else 1):
            match = None
    elif read.occurrence is not None:
        head = data[: cut.head_bytes]
        text = as_shown(head[: head.rfind(b"\n") + 1].decode("utf-8-sig", "replace"))
        edge = _reaching_the_cut(text, f"(?:{read.pattern}){_NOTHING}", 0)
        match = pick(_matches(text, read), read.occurrence)
        if match and edge and match.start() >= edge[0]:
            match = None
    if match is None:
        raise Unreadable(
            "the log was cut, and the kept lines do not prove which match is meant. Set "
            "`occurrence`, raise budget.max_log_bytes, or write the number to a file"
        )
    return _value(match, read)


def _reaching_the_cut(text: str, unmatchable: str, flags: int) -> tuple[int, int] | None:
    """The span of the first attempt at a match that runs into the edge of the kept text."""
    try:
        found = compile_pattern(unmatchable, flags).search(text, partial=True, timeout=_limit(text))
    except (TimeoutError, regex.error):
        return 0, len(text)
    return found.span() if found else None


def _limit(text: str) -> float:
    return SECONDS * (1 + len(text) / 10e6)


def _matches(text: str, read: Read) -> Iterator["regex.Match[str]"]:
    deadline = time.monotonic() + _limit(text)
    try:
        for match in compile_pattern(read.pattern or "").finditer(
            text, timeout=_limit(text), concurrent=True
        ):
            if time.monotonic() > deadline:
                raise TimeoutError
            if match[1] is not None:
                yield match
    except (TimeoutError, MemoryError):
        raise Unreadable("the pattern ran too long. Avoid nested repeats such as (a+)+") from None


def _value(match: "regex.Match[str]", read: Read) -> Decimal:
    located = numbers.locate(match[1])
    start, end = (match.start(1) + offset for offset in located.span("number"))
    before, after = match.string[max(0, start - 40) : start], match.string[end : end + 40]
    if _is_part_of_a_longer_number(before, located, after, read.decimal_mark):
        line = before.rpartition("\n")[2][-15:] + located["number"] + after.partition("\n")[0][:15]
        raise Unreadable(
            f"the pattern's group cuts a number short: it takes {located['number']!r} from "
            f"{line!r}, leaving a sign, a digit or an exponent outside"
        )
    digits = located["digits"]
    if not read.decimal_mark and (
        " " in digits or (set(numbers.readings(digits)) == {","} and "." not in digits)
    ):
        raise Unreadable(
            f"{match[1]!r} is ambiguous: it may be one number or two. "
            "If it is one, set `read.decimal_mark`"
        )
    return numbers.parse(match[1], read.decimal_mark)


def _is_part_of_a_longer_number(
    before: str, located: re.Match[str], after: str, mark: str | None
) -> bool:
    signed, digits = bool(located["sign"]), located["digits"]
    if _CUT_AFTER.match(after) or (_EXPONENT_BEFORE if signed else _CUT_BEFORE).search(before):
        return True
    # A dash straight after a digit joins a range or a date; it is not this number's sign.
    if signed and before[-1:].isdigit():
        return True
    longer = []
    if not signed and (left := _GROUP_BEFORE.search(before)):
        longer.append(re.split(f"[,{SPACERS}]", left[0])[0] + left[0][-1] + digits)
    if right := _GROUP_AFTER.match(after):
        longer.append(digits + right[0])
    marks = {mark} if mark else {".", ","}
    return any(marks & numbers.readings(text).keys() for text in longer)

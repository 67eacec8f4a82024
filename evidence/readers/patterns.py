"""Numbers found by a pattern in text."""

import re
from array import array
from bisect import bisect_left, bisect_right
from decimal import Decimal
from functools import lru_cache

import regex

from evidence.claims import Read, compile_pattern
from evidence.numbers import MINUS_SIGNS, Unreadable
from evidence.readers.choosing import choose, pick
from evidence.readers.whole_numbers import whole_number
from evidence.record import Cut

SECONDS = 5.0  # of processor time for one search, plus as much again for each 10 MB of text
TOO_SLOW = "the pattern ran too long"

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
_REWRITTEN_LINE = re.compile(r"^[^\n\r\x08]*+[\r\x08][^\n]*", re.MULTILINE)
_NOTHING = r"[^\s\S]"
_SIGN = rf"[+{re.escape(MINUS_SIGNS)}]"
# What a pattern such as ([\d.]+) passes over: a sign, NaN, infinity, an exponent with no point.
_UNUSUAL = re.compile(
    rf"(?=[0-9nNiI]|{_SIGN})(?<![\w.])"
    rf"(?:(?P<sign>{_SIGN})(?=\.?\d)|{_SIGN}?(?:nan|inf|infinity|\de[-+]\d+)\b)",
    re.IGNORECASE,
)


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


class Matches:
    """All of a pattern's matches, as offsets, so that its time limit covers the search alone."""

    def __init__(self, text: str, pattern: str) -> None:
        self.begins, self.starts, self.ends = array("q"), array("q"), array("q")
        try:
            for match in compile_pattern(pattern).finditer(text, timeout=_limit(text)):
                start, end = match.span(1)
                if start >= 0:
                    self.begins.append(match.start())
                    self.starts.append(start)
                    self.ends.append(end)
        except (TimeoutError, MemoryError):
            raise Unreadable(f"{TOO_SLOW}. Avoid nested repeats such as (a+)+") from None

    def chosen(self, occurrence: str | int) -> int | None:
        return pick(iter(range(len(self.starts))), occurrence)


class Text:
    """What is searched, and the same with every number made plain."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._plain: str | None = None
        # For each unusual number: where it is in the text, and where in the plain text.
        self._places, self._plain_places = array("q"), array("q")

    def number(self, read: Read, matches: Matches | None = None) -> Decimal:
        found = matches or Matches(self.text, read.pattern or "")
        self._refuse_passed_over(found, read)
        parse = lru_cache(1000)(whole_number)

        def value(index: int) -> Decimal:
            text, start, end = self.text, found.starts[index], found.ends[index]
            before = text[max(0, start - 30) : start].rpartition("\n")[2]
            after = text[end : end + 30].partition("\n")[0]
            return parse(before, text[start:end], after, read.decimal_mark, read.pattern or "")

        return choose(iter(range(len(found.starts))), read.occurrence, value, "the pattern")

    def _made_plain(self) -> str:
        shrunk = 0

        def plain(unusual: re.Match[str]) -> str:
            nonlocal shrunk
            stand_in = "" if unusual["sign"] else "0.0"
            self._places.append(unusual.start())
            self._plain_places.append(unusual.start() - shrunk)
            shrunk += len(unusual[0]) - len(stand_in)
            return stand_in

        if self._plain is None:
            self._plain = _UNUSUAL.sub(plain, self.text)
        return self._plain

    def _refuse_passed_over(self, found: Matches, read: Read) -> None:
        """A last epoch's -0.5 or NaN must not let an earlier epoch's number count."""
        plain = self._made_plain()
        if not self._places:
            return
        low, high = 0, len(self.text)
        if read.occurrence is not None and (chosen := found.chosen(read.occurrence)) is not None:
            last = read.occurrence == "last"
            low, high = (found.ends[chosen], high) if last else (0, found.starts[chosen] - 1)
        if bisect_left(self._places, low) == bisect_left(self._places, high):
            return
        wider = Matches(plain, read.pattern or "")
        for start, end in zip(wider.starts, wider.ends, strict=True):
            index = bisect_left(self._plain_places, start)
            if index == len(self._places) or self._plain_places[index] >= end:
                continue
            place = self._places[index]
            nearest = bisect_right(found.starts, place + 1) - 1
            if low <= place < high and (nearest < 0 or found.ends[nearest] <= place):
                line = self.text[max(0, place - 30) : place].rpartition("\n")[2]
                line += self.text[place : place + 15].partition("\n")[0]
                raise Unreadable(
                    f"the pattern passes over the number in {line!r}, because of its sign, its "
                    r"exponent, or its being NaN. Let the group take it, as (\S+) does"
                )


def number_in_cut_log(data: bytes, cut: Cut, read: Read) -> Decimal:
    """Only a match that no text in the missing middle could have changed."""
    if read.occurrence == "last":
        tail = data[len(data) - cut.tail_bytes :].partition(b"\n")[2]
        text = "\n" + as_shown(tail.decode(errors="replace"))
        edge = _reaching_the_cut(text, f"{_NOTHING}(?:{read.pattern})", regex.REVERSE)
        proven = range(edge[1] if edge else 1, len(text))
    else:
        head = data[: cut.head_bytes]
        text = as_shown(head[: head.rfind(b"\n") + 1].decode("utf-8-sig", "replace"))
        edge = _reaching_the_cut(text, f"(?:{read.pattern}){_NOTHING}", 0)
        proven = range(edge[0] if edge else len(text))
    matches = Matches(text, read.pattern or "")
    chosen = None if read.occurrence is None else matches.chosen(read.occurrence)
    if chosen is None or matches.begins[chosen] not in proven:
        raise Unreadable(
            "the log was cut, and the kept lines do not prove which match is meant. Set "
            "`occurrence`, raise budget.max_log_bytes, or write the number to a file"
        )
    return Text(text).number(read, matches)


def _reaching_the_cut(text: str, unmatchable: str, flags: int) -> tuple[int, int] | None:
    """The span of the first attempt at a match that runs into the edge of the kept text."""
    try:
        found = compile_pattern(unmatchable, flags).search(text, partial=True, timeout=_limit(text))
    except regex.error:
        return 0, len(text)
    except TimeoutError:
        raise Unreadable(f"{TOO_SLOW} on a log that was cut") from None
    return found.span() if found else None


def _limit(text: str) -> float:
    return SECONDS * (1 + len(text) / 10e6)

"""Finds a quote in a page, word for word."""

import re
from bisect import bisect_right
from functools import lru_cache

from studio.citations.spans import Span
from studio.citations.words import HAN

_LIGATURES = {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"}
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys('‘’‚‛′“”„‟«»「」『』"', "'") | dict.fromkeys("‐‑‒–—―−", "-")
)
_LETTER = rf"[^\W\d_{HAN}]"
_ALNUM = rf"[^\W_{HAN}]"
_INVISIBLE = "\u00ad\u200b\u2060\ufeff"
_FORGIVEN = re.compile(
    # A hyphen at a line's end may belong to the word or to the typesetter, so all are folded.
    # The look-aheads only save time: one space between two words stays as it is.
    rf"(?=[\Wﬀ-ﬆ])(?!(?<={_ALNUM}) {_ALNUM})"
    rf"(?:(?<={_LETTER})[-\u00ad]\s*(?={_LETTER})|(?P<gap>[\s{_INVISIBLE}]+)|[ﬀ-ﬆ…])"
)
_HYPHEN = re.compile(rf"{_LETTER}-(?={_LETTER})")
_IS_ALNUM = re.compile(_ALNUM)
_NUMERALS = "零〇一二两三四五六七八九十百千万亿"
# Places where a quote may neither begin nor end.
_INSIDE = re.compile(
    rf"(?<={_ALNUM})(?=[{_INVISIBLE}]?{_ALNUM})|(?<={_ALNUM}[{_INVISIBLE}])(?={_ALNUM})"
    rf"|(?<={_LETTER})(?=['-]{_LETTER})(?!'s\b)|(?<={_LETTER}['-])(?={_LETTER})"
    rf"|(?<={_LETTER})(?=[-\u00ad]\r?\n{_LETTER})"
    rf"|(?<={_LETTER}[-\u00ad]\n)(?={_LETTER})|(?<={_LETTER}[-\u00ad]\r\n)(?={_LETTER})"
    r"|(?<=\d)(?=[.,:/\u2009\u202f]\d)|(?<=\d[.,:/\u2009\u202f])(?=\d)"
    rf"|(?<=(?<!{_ALNUM})[-.])(?=\d)|(?<=\de)(?=[-+]\d)|(?<=\de[-+])(?=\d)"
    rf"|(?<=[\d{_NUMERALS}])(?=[{_NUMERALS}])"
)


def find_quote(text: str, quote: str) -> Span | None:
    """The first place where `text` says exactly this, typography aside."""
    quote = quote.translate(_TYPOGRAPHY)
    wanted = _fold(quote)[0].strip()
    if not wanted:
        return None
    page, folded, shifts = _folded_page(text)
    at = folded.find(wanted)
    while at >= 0:
        span = Span(_origin(shifts, at), _origin(shifts, at + len(wanted) - 1) + 1)
        whole = not any(_INSIDE.match(page, edge) for edge in span)
        if whole and _same_hyphens(page[span.start : span.end], quote):
            return span
        at = folded.find(wanted, at + 1)
    return None


def _same_hyphens(one: str, other: str) -> bool:
    """A hyphen within a line is the author's: to re-sign is not to resign."""
    return all(len(_HYPHEN.findall(a)) <= b.count("-") for a, b in ((one, other), (other, one)))


@lru_cache(maxsize=8)
def _folded_page(text: str) -> tuple[str, str, list[tuple[int, int]]]:
    page = text.translate(_TYPOGRAPHY)
    return page, *_fold(page)


def _fold(text: str) -> tuple[str, list[tuple[int, int]]]:
    """The text as compared, and (folded, original) offsets wherever the two drift apart."""
    shifts = [(0, 0)]

    def replace(match: re.Match[str]) -> str:
        start, end = match.span()
        if match["gap"]:
            # A space counts only where it parts two words or numbers.
            parts = start and _IS_ALNUM.match(text, start - 1) and _IS_ALNUM.match(text, end)
            new = " " if parts and match[0].strip(_INVISIBLE) else ""
        else:
            new = "..." if match[0] == "…" else _LIGATURES.get(match[0], "")
        if len(new) != end - start:
            at = start - shifts[-1][1] + shifts[-1][0]
            shifts.extend((at + i, start) for i in range(len(new)))
            shifts.append((at + len(new), end))
        return new

    return _FORGIVEN.sub(replace, text), shifts


def _origin(shifts: list[tuple[int, int]], at: int) -> int:
    folded, original = shifts[bisect_right(shifts, at, key=lambda shift: shift[0]) - 1]
    return original + at - folded

"""Makes sure that what a pattern's group took is a whole number, not a piece of one."""

import re
from decimal import Decimal

from evidence import numbers
from evidence.numbers import MINUS_SIGNS, SPACERS, Unreadable

_MINUS = f"[{re.escape(MINUS_SIGNS)}]"
_EXPONENT_BEFORE = re.compile(r"(?:[0-9.][eED]|10(?:\^|\*\*)\{?)[-+−]?\Z")
_DIGIT_BEFORE = re.compile(r"(?:[0-9]|(?<!\.)\.)\Z")
# A dash apart from the digits is a sign only where it cannot be punctuation.
_SIGN_BEFORE = re.compile(rf"(?:(?<!\+/)(?<!\+){_MINUS}[$€£¥]?|[=:(] *{_MINUS} +)\Z")
_RANGE_BEFORE = re.compile(rf"[0-9]{_MINUS}\Z")
_BOUND_BEFORE = re.compile(r"(?:[<≤≥]|[<>]=) ?\Z")
_CUT_AFTER = re.compile(rf"[0-9]|\.[0-9]|\.?{numbers.EXPONENT}")
_GROUP_BEFORE = re.compile(rf"(?<![0-9.])[0-9][0-9.]*[,{SPACERS}]\Z")
_GROUP_AFTER = re.compile(rf"[,{SPACERS}][0-9]+(?:\.[0-9]+)?")


def whole_number(before: str, taken: str, after: str, mark: str | None, pattern: str) -> Decimal:
    located = numbers.locate(taken)
    start, end = located.span("number")
    before, after = before + taken[:start], taken[end:] + after
    line = before[-15:] + located["number"] + after[:15]
    if _is_a_piece(before, located, after, mark, pattern):
        raise Unreadable(
            f"the pattern's group cuts a number short: it takes {located['number']!r} from "
            f"{line!r}, leaving a sign, a digit or an exponent outside"
        )
    if _BOUND_BEFORE.search(before):
        raise Unreadable(f"{line!r} gives a bound, not a number")
    if not mark and numbers.may_be_a_list(located["digits"]):
        raise Unreadable(
            f"{taken!r} is ambiguous: it may be one number or two. "
            "If it is one, set `read.decimal_mark`"
        )
    return numbers.parse(taken, mark)


def _is_a_piece(
    before: str, located: re.Match[str], after: str, mark: str | None, pattern: str
) -> bool:
    signed, digits = bool(located["sign"]), located["digits"]
    if _CUT_AFTER.match(after) or _EXPONENT_BEFORE.search(before):
        return True
    if signed:
        # After a digit, or in +/-, a dash joins two things; it is not this number's sign.
        if before[-1:].isdigit() or before.endswith(("+/", "+")):
            return True
    elif _DIGIT_BEFORE.search(before):
        return True
    elif _SIGN_BEFORE.search(before):
        # The upper end of 0.75-0.81, where the pattern itself spells the dash.
        return not (_RANGE_BEFORE.search(before) and f"{before[-1]}(" in pattern)
    longer = []
    if not signed and (left := _GROUP_BEFORE.search(before)):
        longer.append(left[0] + digits)
    if right := _GROUP_AFTER.match(after):
        longer.append(digits + right[0])
    marks = {mark} if mark else {".", ","}
    return any(marks & numbers.readings(text).keys() for text in longer)

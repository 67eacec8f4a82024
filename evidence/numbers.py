"""Numbers as papers and programs print them. An ambiguous one is an error, never a guess."""

import re
from decimal import Context, Decimal
from typing import Literal

DecimalMark = Literal[".", ","]

MAX_DIGITS = 100
EXPONENTS = range(-400, 301)
# Wide enough that sums and products of numbers within the limits above are exact.
EXACT = Context(prec=2000)

MINUS_SIGNS = "-−–‐‑‒﹣－"
SPACERS = "\u00a0\u2009\u202f'’_"  # group digits, and never mark decimals
_PLAIN = str.maketrans(
    dict.fromkeys(MINUS_SIGNS, "-") | dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+", strict=True))
)
EXPONENT = (
    rf"(?:[eEdD](?P<power>[+{re.escape(MINUS_SIGNS)}]?[0-9]+)"
    rf"|\s?(?:[×x*·]|\\times|\\cdot)\s?10"
    rf"(?:\^|\*\*|(?=[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺{re.escape(MINUS_SIGNS)}]))"
    rf"\{{?(?P<ten>[+{re.escape(MINUS_SIGNS)}⁻⁺]?[0-9⁰¹²³⁴⁵⁶⁷⁸⁹]+)\}}?)"
)
_BARE = re.compile(r"-?[0-9]{1,40}(?:\.[0-9]{1,40})?")  # most numbers, which need no more thought
_PRINTED = re.compile(
    r"(?P<call>(?:(?:np|numpy)\.(?:float|u?int|longdouble)\d*|(?:np\.|torch\.)?"
    r"(?:[aA]rray|tensor)|Decimal|mpf)\()?"
    r"""[\s\[("'*$€£¥]*"""
    rf"(?P<number>(?P<sign>[+{re.escape(MINUS_SIGNS)}])?[$€£¥]?"
    rf"(?P<digits>\.?[0-9](?:[0-9.,{SPACERS} ]*[0-9])?(?:\.(?=[eE]))?){EXPONENT}?)"
    r"""[\s%\])}"'*†.,;:!|]*(?(call)(?:(?:dtype|device|grad_fn|requires_grad)=.*)?)""",
)


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?P<gap>[{group}{SPACERS} ])[0-9]{{3}}(?:(?P=gap)[0-9]{{3}})*"
    return re.compile(rf"(?P<whole>{grouped}|[0-9]*)(?:[{mark}](?P<fraction>[0-9]*))?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Unreadable(ValueError):
    """No sound number. The message says why, in words that can follow a claim's name."""


def readings(digits: str) -> dict[str, str]:
    """What the digits would mean under each decimal mark that fits them."""
    found = {}
    for mark, grammar in _GRAMMARS.items():
        if match := grammar.fullmatch(digits):
            whole = re.sub("[^0-9]", "", match["whole"]) or "0"
            found[mark] = f"{whole}.{match['fraction']}" if match["fraction"] else whole
    return found


def locate(text: str) -> re.Match[str]:
    """The one number in `text`, which may wear brackets, a percent sign or `np.float64(…)`."""
    if len(text) <= 400 and (match := _PRINTED.fullmatch(text)):
        return match
    if re.search(r"\b(nan|inf|infinity)\b", text[:400], re.IGNORECASE):
        raise Unreadable(f"{text[:60]!r} is not a finite number (NaN or infinity)")
    raise Unreadable(f"{text[:60]!r} is not a number")


def evident_mark(text: str) -> str | None:
    """The decimal mark that `text` can only have been written with, if there is one."""
    match = _PRINTED.fullmatch(text) if len(text) <= 400 else None
    found = readings(match["digits"]) if match and not _is_bracketed_list(match) else {}
    return next(iter(found)) if len(found) == 1 else None


def may_be_a_list(digits: str) -> bool:
    """As `3,4` and `100 200` may."""
    return " " in digits or (set(readings(digits)) == {","} and "." not in digits)


def is_doubtful(text: str) -> bool:
    match = locate(text)
    return len(set(readings(match["digits"]).values())) > 1 or _is_bracketed_list(match)


def _is_bracketed_list(match: re.Match[str]) -> bool:
    return bool(set("([") & set(match.string)) and may_be_a_list(match["digits"])


def parse(text: str, mark: str | None = None, *, point_is_usual: bool = True) -> Decimal:
    """Without `mark`, `1,234` is ambiguous; so is `1.234`, unless `point_is_usual`."""
    if (mark == "." or (point_is_usual and not mark)) and _BARE.fullmatch(text):
        return Decimal(text)
    match = locate(text)
    found = readings(match["digits"])
    if re.match(r"\s*\([$€£¥]", text):
        raise Unreadable(f"{text!r} is ambiguous: accountants put negative amounts in brackets")
    if _is_bracketed_list(match) and mark != ",":
        raise Unreadable(f"{text!r} is ambiguous: it may be one number or two")
    if mark:
        found = {mark: found[mark]} if mark in found else {}
    elif point_is_usual and "." in found and "," not in match["digits"]:
        found = {".": found["."]}
    if not found:
        raise Unreadable(
            f"{text!r} is not a number" + (f" with {mark!r} for decimals" * bool(mark))
        )
    if len(set(found.values())) > 1:
        raise Unreadable(
            f"{text!r} is ambiguous: it may be {' or '.join(found.values())}. "
            'Set `read.decimal_mark` to "." or ","'
        )
    digits = next(iter(found.values()))
    power = (match["power"] or match["ten"] or "0").translate(_PLAIN)
    sign = (match["sign"] or "").translate(_PLAIN)
    if len(power) > 6:
        raise Unreadable(f"{text!r} is out of range")
    return bounded(Decimal(f"{sign}{digits}E{power}"))


def bounded(number: Decimal) -> Decimal:
    if not number.is_finite():
        raise Unreadable(f"it is {number}, not a finite number")
    if len(number.as_tuple().digits) > MAX_DIGITS or number.adjusted() not in EXPONENTS:
        raise Unreadable(f"the number has over {MAX_DIGITS} digits, or too large an exponent")
    return number


def last_place(number: Decimal) -> int:
    """The power of ten of the last digit printed: -3 for 0.920."""
    return int(number.as_tuple().exponent)


def half_unit(number: Decimal) -> Decimal:
    return Decimal((0, (5,), last_place(number) - 1))


def show(number: Decimal) -> str:
    return format(number, "f") if -7 <= number.adjusted() <= 20 else format(number, "e")

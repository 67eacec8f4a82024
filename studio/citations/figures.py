"""Finds the figures in a text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, cast

from studio.citations import numerals
from studio.citations.dates import Date, find_dates
from studio.citations.spans import Span

# "Up to 60" is a peak: unlike "under 60", it says that 60 is reached.
Hedge = Literal["exactly", "about", "over", "under", "peak"]

# One character for one, so that offsets hold.
_ASCII = str.maketrans("０１２３４５６７８９％．−\n\u00a0\u2009\u202f", "0123456789%.-    ")
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SCALE = (
    rf"[ -]?(?:{numerals.SCALE_WORD})s?\b"
    r"| ?[多余]?[十百千]?[万萬亿億]{1,2}|[百千](?![克米瓦分卡])"
)
_SUFFIXES = {"k": 3, "m": 6, "mn": 6, "mln": 6, "b": 9, "bn": 9, "t": 12, "tn": 12}
_SHARES = {"half": 2, "halves": 2, "quarter": 4} | numerals.ORDINALS
_NUMBER = re.compile(
    r"(?!\s|(?<=[a-z])[a-z])"  # only saves time: no figure starts at a space or inside a word
    r"(?:(?P<century>\d\d) ?世纪 ?(?P<tens>\d0) ?年代"
    r"|(?P<decade>(?:[12]\d)?\d0)(?:['’]?s\b| ?年代)"
    r"|\b(?P<share>(?:(?P<count>a|one|two|three|four|nine)[ -])"
    r"(?P<part>half|quarter|third|fourth|fifth|tenth)s?|half)\b(?! an? [mb]illion)"
    rf"|(?<!百)(?P<whole>[二三四五六七八九十])分之(?P<parts>[一二三四五六七八九])|(?P<han_half>一半|[半过]数|过半)"
    rf"|(?P<tenths>[一二两三四五六七八九])成(?![本员为功果立绩])"
    r"|(?P<half_a>\bhalf a (?P<of>[mb]illion))"
    r"|\b(?P<multiple>twice|doubl(?:e[ds]?|ing)|both|pair|tripl(?:e[ds]?|ing)|decade|century)\b"
    r"|(?P<per_hundred>百分之)?"
    rf"(?:(?<![a-z\d])(?<!\d\.)(?P<digits>{numerals.DIGITS})"
    r"(?:(?:e| ?[x×] ?10(?:\^|(?=[⁰¹²³⁴-⁹⁻])))(?P<power>[-+⁻]?[\d⁰¹²³⁴-⁹]{1,3}))?"
    rf"(?:(?P<scale>{_SCALE})|(?P<suffix>{'|'.join(_SUFFIXES)})(?![a-z\d]))?"
    rf"|(?P<words>{numerals.ENGLISH}|{numerals.CHINESE}))"
    r"(?P<and_half> and a half\b)?"
    r"(?P<percent> ?(?:%|per ?cent(?:age)?\b|个百分点))?)",
    re.IGNORECASE,
)
_MULTIPLES = {"twic": 2, "doub": 2, "both": 2, "pair": 2, "trip": 3, "deca": 10, "cent": 100}
_RANGE_SCALE = re.compile(
    rf" ?(?:[-–~至到]|to|and|or) ?[$€£]?[\d.]{{1,9}}({_SCALE})", re.IGNORECASE
)
_HEDGE_BEFORE = re.compile(
    r"(?:(?P<about>\b(?:about|around|approx\w*\.?|roughly|nearly|almost|some|close to|circa"
    r"|estimated)|[~≈约近]|约[为有])"
    r"|(?P<peak>\bup to)"
    r"|(?P<under>\b(?:(?:less|fewer) than|no more than|under|below|at most)|[<≤]"
    r"|不到|不足|低于|少于|不超过)"
    r"|(?P<over>\b(?:(?:more|greater) than|no (?:less|fewer) than|over|above|at least|exceed\w*"
    r"|upwards of)|[>≥逾超]|超过了?|至少|高于|多于|不低于|不少于))\s?(?:US)?[$€£¥]?\s?$",
    re.IGNORECASE,
)
_HEDGE_AFTER = re.compile(r"(?P<over>\+|[多余]|\w?以上| or more\b)|(?P<about>\w?左右| or so\b)")
_MINUS = re.compile(r"(?<![a-zA-Z\d%)-])-(?=[\d.])")
_COUNTED = re.compile("[个名位人次年岁天项种家倍台篇例条所座层部本届]")
_YEAR_BEFORE = re.compile(r"\b([12]\d)\d\d ?[-–/] ?$")


@dataclass(frozen=True)
class Figure:
    span: Span
    # Most have one reading. "5m" is five, or five million.
    readings: tuple[Decimal | Date, ...]
    kind: Literal["number", "percent", "share", "year", "decade", "date"] = "number"
    hedge: Hedge = "exactly"
    negative: bool = False
    # "One", "first" or "both" can bear a figure out, but in a claim it is often no figure at all.
    incidental: bool = False


def find_figures(text: str) -> list[Figure]:
    text = text.translate(_ASCII)
    figures = [Figure(span, tuple(dates), "date") for span, dates in find_dates(text)]
    rest = list(text)
    for start, end in (figure.span for figure in figures):
        rest[start:end] = "\0" * (end - start)
    for match in _NUMBER.finditer("".join(rest)):
        figures.extend(_read(match))
    return sorted(figures, key=lambda figure: figure.span)


def _read(match: re.Match[str]) -> Iterator[Figure]:
    span = Span(*match.span())
    if match["century"]:
        year = (int(match["century"]) - 1) * 100 + int(match["tens"])
        yield Figure(span, (Decimal(year),), "decade")
    elif decade := match["decade"]:
        starts = [decade] if len(decade) == 4 else [f"19{decade}", decade]
        yield Figure(span, tuple(map(Decimal, starts)), "decade", incidental=len(decade) < 4)
    elif match["multiple"]:
        yield Figure(span, (Decimal(_MULTIPLES[match[0][:4].lower()]),), incidental=True)
    elif match["half_a"]:
        yield Figure(span, (numerals.scaled(Decimal("0.5"), match["of"]),), hedge=_hedge(match))
    elif match["digits"] or match["words"]:
        yield from _read_number(match)
    else:
        yield _read_share(match)


def _read_share(match: re.Match[str]) -> Figure:
    if match["share"]:
        count = numerals.read_words(match["count"]) if len(match["count"] or "") > 1 else Decimal(1)
        whole = Decimal(_SHARES[(match["part"] or "half").lower()])
    else:
        count = numerals.read_words(match["parts"] or match["tenths"] or "一")
        whole = numerals.read_words(match["whole"] or ("十" if match["tenths"] else "二"))
    # "The second half" and "a third album" are no shares.
    hedge = _hedge(match)
    sure = not match["share"] or hedge != "exactly" or count > 1
    readings = (100 * count / whole, whole, count)
    return Figure(Span(*match.span()), readings, "share", hedge, incidental=not sure)


def _read_number(match: re.Match[str]) -> Iterator[Figure]:
    text, span = match.string, Span(*match.span())
    percent = bool(match["percent"] or match["per_hundred"])
    incidental = False
    if words := match["words"]:
        values = [numerals.read_words(words)]
        if words.isascii():
            incidental = words.lower() in ("zero", "one", "first", "second") or text.startswith(
                (" quarter", "-party", " part"), span.end
            )
        else:
            # Numerals are parts of many Chinese words: 十分, 一般, 四川, 三星.
            counted = _COUNTED.match(text, span.end) or (len(words) > 1 and values[0] > 10)
            incidental = words == "一" or not counted
    else:
        values = numerals.read_digits(match["digits"])
    if match["and_half"]:
        values = [value + Decimal("0.5") for value in values]
    if match["power"]:
        values = [value.scaleb(int(match["power"].translate(_RAISED))) for value in values]
    if match["scale"]:
        values = [numerals.scaled(value, match["scale"].rstrip("s")) for value in values]
    elif match["suffix"]:
        values += [value.scaleb(_SUFFIXES[match["suffix"].lower()]) for value in values]
    elif shared := _RANGE_SCALE.match(text, span.end):  # "3 to 5 million"
        values += [numerals.scaled(value, shared[1]) for value in values]
    if len(match[0]) == 2 and (
        year := _YEAR_BEFORE.search(text, max(span.start - 7, 0), span.start)
    ):
        values += [value + 100 * int(year[1]) for value in values]  # "2016–17"
    if not values:
        return
    hedge = _hedge(match)
    if re.fullmatch(r"1\d{3}|20\d\d", match[0]) and (hedge == "exactly" or values[0] % 100):
        yield Figure(span, tuple(values), "year")
    else:
        negative = span.start > 0 and bool(_MINUS.match(text, span.start - 1))
        kind: Literal["percent", "number"] = "percent" if percent else "number"
        yield Figure(span, tuple(values), kind, hedge, negative, incidental and not percent)


def _hedge(match: re.Match[str]) -> Hedge:
    if re.search("[多余]", match[0]):
        return "over"
    text, (start, end) = match.string, match.span()
    found = _HEDGE_BEFORE.search(text, max(start - 20, 0), start) or _HEDGE_AFTER.match(text, end)
    return cast(Hedge, found.lastgroup) if found else "exactly"

"""Sentence boundaries in English and Chinese."""

import re
from collections.abc import Iterator

from studio.citations.spans import Span

_ABBREVIATIONS = re.compile(
    r"(?<![\w'’-])(?:[A-Z]|(?:[A-Za-z]\.)+[A-Za-z]|Ph\.D|Mrs?|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Rev"
    r"|Lt|Col|Capt|Sgt|vs?|cf|viz|approx|ca|resp|incl)$"
)
# These may also end a sentence, so they hold it open only before a number or a bracket.
_BEFORE_NUMBER = re.compile(
    r"\b(?:al|figs?|eqs?|eqn|secs?|tab|ch|nos?|vol|pp?|refs?|art|est|inc|ltd|co|corp|jr|sr"
    r"|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)$",
    re.IGNORECASE,
)
# A word that opens sentences shows that "in the U.S." or "vitamin D." closed one.
_OPENER = re.compile(r"\s+(?:The|This|These|That|It|Its|In|They|We|He|She|However|But)\b")

_TARGET = r"\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}\)"
_LABEL = r"\[(?:\^[^\]\s]{1,80}|[A-Za-z]{0,2}\d[\w\s,;，、.–-]{0,80})\]"
_MARKER = (
    rf"(?:\[{_LABEL}\]|{_LABEL})(?:{_TARGET})?|【[^】\n]{{1,40}}】|\ufffc"
    rf"|\(\[[^\]\n]{{1,200}}\]{_TARGET}\)"
)
_STOP = re.compile(
    # Nothing inside code or a link ends a sentence.
    rf"`[^`\n]{{1,500}}`|\[[^\[\]\n]{{0,300}}\]{_TARGET}"
    rf"|(?P<stop>[.!?…]+|[。！？]+)[\"'”’」』)）*_]*(?P<markers>(?:[ \t]*(?:{_MARKER}))*)"
)
# References count from 1, which keeps the interval [0, 1] out.
NUMBERS = r"[1-9]\d{0,2}(?: ?[,;，、–-] ?[1-9]\d{0,2}){0,50}"
_NUMBERED = re.compile(rf" ?[\[【]\^?{NUMBERS}[\]】]")
_NEXT = re.compile(r"\s+(\w*\S?)")
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_PREFIX = re.compile(
    r"[ \t>]*(?P<block>(?P<heading>#{1,6})[ \t]+|[-*+•][ \t]+|\d{1,3}(?:[.)][ \t]+|、))?"
)
_RULE = re.compile(r"[\s|:=*_-]*")
_FENCE = re.compile(r"```+(?!.*`)|~~~+")


def split_sentences(markdown: str) -> list[Span]:
    """Headings and table rows count as sentences. Bullets and code blocks are left out."""
    return [span for block in _blocks(markdown) for span in split_prose(markdown, *block)]


def without_markers(sentence: str) -> str:
    return _NUMBERED.sub("", sentence).strip()


def split_prose(text: str, start: int, end: int) -> Iterator[Span]:
    """The sentences of one paragraph, `text[start:end]`."""
    if not text.startswith("|", start):
        for match in _STOP.finditer(text, start, end):
            if match["stop"] and _ends_sentence(match, end):
                yield from _trimmed(text, start, match.end())
                start = match.end()
    yield from _trimmed(text, start, end)


def _ends_sentence(match: re.Match[str], end: int) -> bool:
    text, stop = match.string, match["stop"]
    if stop[0] in "。！？":
        return True
    following = _NEXT.match(text, match.end(), end)
    if not following:
        return False
    word = following[1]
    if word.islower() and word[0].islower() and not match["markers"]:
        return False
    if stop != ".":
        return True
    before = max(match.start() - 12, 0), match.start()
    if _ABBREVIATIONS.search(text, *before):
        closed = match["markers"] and not word.islower()
        return bool(closed or _OPENER.match(text, match.end(), end))
    return not (_BEFORE_NUMBER.search(text, *before) and not word[:1].isupper())


def _trimmed(text: str, start: int, end: int) -> Iterator[Span]:
    piece = text[start:end]
    if stripped := piece.strip():
        start += len(piece) - len(piece.lstrip())
        yield Span(start, start + len(stripped))


def _blocks(markdown: str) -> Iterator[Span]:
    paragraph: Span | None = None
    fence = ""
    for line in LINE.finditer(markdown):
        prefix = _PREFIX.match(markdown, *line.span())
        assert prefix  # It matches the empty string.
        content = markdown[prefix.end() : line.end()]
        if fence:
            fence = "" if content.startswith(fence) else fence
            continue
        if opening := _FENCE.match(content):
            fence = opening[0]
        empty = fence or _RULE.fullmatch(content)
        alone = prefix["heading"] or content.startswith("|") or " | " in content
        if paragraph and (empty or alone or prefix["block"]):
            yield paragraph
            paragraph = None
        if alone and not empty:
            yield Span(prefix.end(), line.end())
        elif not empty:
            paragraph = Span(paragraph.start if paragraph else prefix.end(), line.end())
    if paragraph:
        yield paragraph

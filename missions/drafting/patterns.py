"""Writes patterns that find one number of a text by the words around it, never by its value."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evidence import numbers
from evidence.claims import compile_pattern
from missions.drafting import words
from missions.printed_numbers import find_numbers

MAX_OCCURRENCE = 200
_NUMBER = r"[-+.\deE]+"
_BETWEEN = r"[^-.\d\n]*"
_SKIP = r"\S+"
_RESULT = re.compile(r"\d\.\d|:\s+\(?-?\d|(?<![\w-])\d+%(?!\S)")
# Clock times, dates, addresses and temporary names change from run to run.
_FLEETING = re.compile(r"\d:\d|\d-\d\d-\d|\d/\d+/\d|0x[0-9a-f]|/tmp/|[0-9a-f]{8}|[█▏▎▍▌▋▊▉]")


def reads(text: str, start: int, end: int) -> Iterator[dict[str, Any]]:
    """Ways to read `text[start:end]`, the most robust first."""
    line_start = text.rfind("\n", 0, start) + 1
    before, after = text[line_start:start], text[end : end + 200].partition("\n")[0]
    forms = list(dict.fromkeys(_forms(before, text[start:end], after)))

    def finds(span: tuple[int, int]) -> bool:
        return span[0] <= start and end <= span[1]

    def is_only(found: list[tuple[int, int]]) -> bool:
        return len(found) == 1 and finds(found[0])

    def unique(form: str) -> Iterator[dict[str, Any]]:
        # A log that was cut is read only from a stated end.
        for choice in ({}, {"occurrence": "last"}, {"occurrence": "first"}):
            yield {"pattern": form, **choice}

    series = words.COUNTER.search(before)
    for form in forms if not series else ():
        if is_only(_positions(form, text, 2)):
            yield from unique(form)
    plain = forms[0]
    for heading, between in _headings(text, line_start) if not series else ():
        below = [rf"{heading}[\s\S]*?{plain}"]
        if plain.startswith("^"):  # a row without a name is known only by its place
            below.insert(
                0, rf"{heading}.*\n" + rf"(?:.*\n){{{between}}}" * bool(between) + plain[1:]
            )
        for form in below:
            if is_only(_positions(form, text, 2)):
                yield from unique(form)
    if not _positions(plain, text, 1, end):
        yield {"pattern": plain, "occurrence": "last"}
    for number, span in enumerate(_positions(plain, text, MAX_OCCURRENCE), 1):
        if finds(span):
            yield {"pattern": plain, "occurrence": number}


def _positions(pattern: str, text: str, most: int, start: int = 0) -> list[tuple[int, int]]:
    try:
        found = compile_pattern(pattern).finditer(text, start, timeout=2)
        return [match.span(1) for match in islice(found, most)]
    except TimeoutError:
        return [(0, 0), (0, 0)]


def _forms(before: str, number: str, after: str) -> Iterator[str]:
    """The first is the plainest, and holds no number at all."""
    stem, lead = re.findall(r"(?s)\A(.*?)(\S*)\Z", before)[0]
    trail = re.findall(r"\S*", after)[0]
    tokens = re.findall(r"\s*\S+", stem)
    gap = _gap(stem[len(stem.rstrip()) :], loose=True)
    group = rf"({_SKIP})"
    if not _reads_as(lead + number + trail, number):
        group = _within(lead, trail, False)
    named = [n for n, token in enumerate(tokens) if _is_word(token)]
    if not named and not words.words(lead):
        following = re.findall(r"\s*\S+", after[len(trail) :])[:3]
        if following and _is_word(following[0]):
            yield rf"(?<!\S){group} +{_joined(following, False)}"
        # Counted by numbers, as NumPy pads inside its brackets according to the values.
        passed = len(list(find_numbers(before)))
        yield (
            "^" + f"(?:{_BETWEEN}{_NUMBER}+){{{passed}}}" * bool(passed) + f"{_BETWEEN}({_NUMBER})"
        )
        for keep_whole in (False, True):
            cells = f"^ *{_joined(tokens, keep_whole)}{gap if tokens else ''}"
            yield f"{cells}{_within(lead, trail, keep_whole)}"
        return
    near = named[-1] if named and not words.words(lead) else len(tokens)
    last = near
    while near and last - near < 3 and _is_word(tokens[near - 1]):
        near -= 1
    edge = r"\b" if re.match(r"\s*\w", "".join(tokens[near:]) + lead) else ""
    nearest = f"{_joined(tokens[near:], False)}{gap if tokens[near:] else ''}{group}"
    yield nearest
    yield edge + nearest
    for start in [n for n in reversed(named) if n < near][2:12:4]:
        yield f"{_joined(tokens[start:], False)}{gap}{group}"
    for keep_whole in (False, True):
        for count in (4, 12):
            if near > count + 1:
                yield f"^{_indent(tokens)}{_joined(tokens[:count], keep_whole)}.*?{edge}{nearest}"
        yield f"^{_indent(tokens)}{_joined(tokens, keep_whole)}{gap if tokens else ''}{group}"


def _within(lead: str, trail: str, keep_whole: bool) -> str:
    """For a number that shares its token with others: `acc=0.81±0.02`, `1.2-3.4`."""
    number = r"-?\d*\.?\d+" if re.match(r"[-+.eE]", trail) else _NUMBER
    return f"{_token(lead, keep_whole, short=0)}({number})"


def _indent(tokens: list[str]) -> str:
    return r"\s*" if tokens and tokens[0][0].isspace() else ""


def _headings(text: str, line_start: int) -> Iterator[tuple[str, int]]:
    """Each with the number of lines between it and the line at `line_start`."""
    above = text[max(0, line_start - 3000) : line_start].split("\n")[-30:]
    titles = (
        (between, line)
        for between, line in enumerate(reversed(above[:-1]))
        if len(line) < 200 and words.words(line) and not _RESULT.search(line)
    )
    for between, line in islice(titles, 3):
        tokens = re.findall(r"\s*\S+", line)
        first = next((n for n, token in enumerate(tokens) if _is_word(token)), None)
        if first is not None:
            forms = [_joined(tokens[first : first + 6], keep) for keep in (False, True)]
            forms.append(f"^{_indent(tokens)}{_joined(tokens[: first + 12], True)}")
            yield from ((form, between) for form in dict.fromkeys(forms))


def _reads_as(token: str, number: str) -> bool:
    try:
        return numbers.parse(token, ".") == numbers.parse(number, ".")
    except numbers.Unreadable:
        return False


def _is_word(token: str) -> bool:
    return bool(re.search(r"[^\W\d_]", token)) and _token(token.strip(), False) != _SKIP


def _token(token: str, keep_whole: bool, short: int = 4) -> str:
    if _FLEETING.search(token):
        return _SKIP
    found = [
        number
        for number in find_numbers(token)
        if not re.search(r"[A-Za-z][-@]\Z", token[: number.start])  # top-1, recall@10
        or not words.is_whole(number.value)
    ]
    if keep_whole and not any(words.is_incidental("", token[n.end :]) for n in found):
        found = [number for number in found if not words.is_whole(number.value)]
    if not found:
        return _escaped(token)
    ends, starts = [0, *(n.end for n in found)], [*(n.start for n in found), len(token)]
    between = [token[a:b] for a, b in zip(ends, starts, strict=True)]
    return _NUMBER.join(map(_escaped, between)) if len("".join(between)) > short else _SKIP


def _escaped(text: str) -> str:
    def escape(found: re.Match[str]) -> str:
        mark = found[0][0]
        shown = "\\" * (mark in "\\.^$*+?()[]{}|") + mark if mark.isprintable() else "."
        return shown + "+" * (len(found[0]) > 1)

    return re.sub(r"(\W)\1{3,}|\W", escape, text)


def _gap(space: str, loose: bool) -> str:
    if space.strip(" "):
        return r"\s+"
    return space and (" +" if loose or len(space) > 1 else " ")


def _joined(tokens: list[str], keep_whole: bool) -> str:
    """Each token carries the space before it. Runs of cells become one counted skip."""
    pieces, loose = [], False
    for at, token in enumerate(tokens):
        bare = token.lstrip()
        timing = words.is_incidental(
            "".join(tokens[max(0, at - 2) : at]) + " ", "".join(tokens[at + 1 : at + 2])
        )
        # From the first result on, a whole number is a result too, not part of a row's name.
        keep_whole &= not _RESULT.search("".join(tokens[max(0, at - 1) : at + 1]))
        piece = _SKIP if bare == "|" else _token(bare, keep_whole and not timing)
        pieces.append(_gap(token[: -len(bare)], loose or piece == _SKIP) * bool(at) + piece)
        loose = piece == _SKIP
    return re.sub(
        r"( \+\\S\+|\\s\+\\S\+)\1{2,}",
        lambda run: f"(?:{run[1]}){{{len(run[0]) // len(run[1])}}}",
        "".join(pieces),
    )

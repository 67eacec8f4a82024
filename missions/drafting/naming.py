"""Names for claims, from the words that the program put beside its numbers."""

import re
from collections import Counter
from dataclasses import replace
from itertools import accumulate

from missions.drafting import words
from missions.drafting.figures import Figure

_BREAK = re.compile(r"\s{2,}|[{|;\t]|-{3,}|[.,] ")


def names(figures: list[Figure]) -> list[str]:
    # In `the bounds are 1.2 and 3.4`, the second goes by the first one's words.
    figures = list(accumulate(figures, _inheriting))
    short = [_name(figure, with_row=False) for figure in figures]
    shared, used = Counter(short), Counter[str]()
    unique = []
    for figure, plain in zip(figures, short, strict=True):
        name = stem = _name(figure, with_row=True) if shared[plain] > 1 else plain
        while used[name]:
            used[stem] += 1
            name = f"{stem}-{used[stem]}"
        used[name] += 1
        unique.append(name)
    return unique


def _inheriting(previous: Figure, figure: Figure) -> Figure:
    follows = (previous.place, previous.row) == (figure.place, figure.row)
    if follows and figure.label.strip(" ,") in ("and", "to"):
        return replace(figure, label=previous.label)
    return figure


def _phrases(text: str) -> list[list[str]]:
    phrases = (
        [word for part in re.split(r"(\b\d+\b)", phrase) for word in _words_or_digits(part)]
        for phrase in _BREAK.split(text)
        if words.words(phrase)
    )
    return list(phrases) or [_words_or_digits(text.strip(" |%"))]


def _words_or_digits(text: str) -> list[str]:
    return [text] if text.isdigit() else list(words.words(text))


def _name(figure: Figure, with_row: bool) -> str:
    if figure.title:
        return figure.title.replace(" ", "-")[:100]
    row = _phrases(figure.row_label)
    own = _phrases(figure.label)[-1] if words.words(figure.label) else []
    parts = (own or row[-1])[-4:]
    if with_row and len(own) < 4 and (figure.column or len(row) > 1):
        first = [word for phrase in row[: -1 if len(row) > 1 else 1] for word in phrase][:5]
        parts = first + [word for word in parts if word not in first]
    header = list(words.words(figure.header)[-3:])
    parts += header * (parts[-len(header) :] != header)
    parts += ["bracketed"] * (not own and figure.column > 0 and figure.label.endswith(" ("))
    return (
        "-".join(part[:20] for part in (parts if len(parts) < 8 else parts[:3] + parts[-4:]))
        or "value"
    )

"""Puts other people's text into a prompt."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

T = TypeVar("T")
_TAG = re.compile(r"<(?=\s*/?\s*(?:source|quote|passage|claim|board|draft)\b)", re.IGNORECASE)


def fenced(tag: str, text: str, label: str = "") -> str:
    """The text cannot close its fence, or open one to pass for another source."""
    opening = f"{tag} {label.replace('<', '‹').replace('>', '›')}".strip()
    return f"<{opening}>{_TAG.sub('‹', text)}</{tag}>"


def section(title: str, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    return f"{title}:\n{body}" if body else ""


def joined(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))


def tokens(text: str) -> float:
    """An estimate, which counts a Chinese character as three English letters."""
    return len(text.encode()) / 4


def in_turns(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first of each group, then the second of each, so that a budget is shared fairly."""
    return (item for item in chain.from_iterable(zip_longest(*groups)) if item is not None)

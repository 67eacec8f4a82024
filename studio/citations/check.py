"""Checks one claim against the sources it cites. Code can object; it cannot certify."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from studio.citations.figures import Figure, find_figures
from studio.citations.passages import Page
from studio.citations.spans import Span
from studio.citations.values import borne_out
from studio.citations.wording import wording_objections
from studio.citations.words import language

_page = lru_cache(maxsize=32)(Page)


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    quotes: Sequence[Span] = ()

    @cached_property
    def page(self) -> Page:
        return _page(self.text)


@dataclass(frozen=True)
class Finding:
    verdict: Literal["unsupported", "unchecked"]
    reasons: list[str]
    passages: list[str]
    # A model's yes may overrule an objection to wording, but not one to a figure.
    disputes_figure: bool = False


def check_claim(claim: str, cited: Sequence[Source], others: Sequence[Source] = ()) -> Finding:
    passages = [passage for source in cited for passage in _passages(claim, source)]
    evidence = "\n\n".join(passages)
    stated = find_figures(evidence)
    reasons = [
        _misplaced(claim, figure, others)
        for figure in find_figures(claim)
        if not figure.incidental and not borne_out(figure, stated)
    ]
    disputes_figure = bool(reasons)
    if language(claim) == language(evidence):
        reasons += wording_objections(claim, evidence)
    return Finding("unsupported" if reasons else "unchecked", reasons, passages, disputes_figure)


def _passages(claim: str, source: Source) -> list[str]:
    query = " ".join([claim, *(source.text[start:end] for start, end in source.quotes)])
    return [passage.text for passage in source.page.best(query, keep=source.quotes)]


def _misplaced(claim: str, figure: Figure, others: Sequence[Source]) -> str:
    written = claim[figure.span.start : figure.span.end]
    for other in others:
        if borne_out(figure, find_figures("\n\n".join(_passages(claim, other)))):
            return f"“{written}” is not in the cited source; it stands in {other.name}."
    return f"“{written}” is not in the cited source."

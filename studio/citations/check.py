"""Checks one claim against the sources it cites. Code can object; it cannot certify."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Literal
from weakref import WeakValueDictionary

from studio.citations.figures import Figure, find_figures
from studio.citations.passages import Page
from studio.citations.polarity import polarity_objections
from studio.citations.slots import rival
from studio.citations.spans import Span
from studio.citations.units import other_unit, with_unit
from studio.citations.values import agree, borne_out
from studio.citations.wording import overlap, roots, wording_objections
from studio.citations.words import language, terms

PASSAGE_WORDS = 600
# An uncited source is named only for a figure in the few lines that fit the claim best.
_OTHER_WORDS = 120
_OTHERS_SEARCHED = 20
_PLACES_PER_FIGURE = 2


class _Reading(Page):
    """A page with what the check learns about the whole of it."""

    @cached_property
    def figures(self) -> list[Figure]:
        return find_figures(self.text)

    @cached_property
    def language(self) -> str:
        return language(self.text[:20_000])

    @cached_property
    def roots(self) -> set[str]:
        return roots(self.vocabulary)


# Callers make a new Source for each claim, as its quotes differ. A text stays indexed for as long
# as one of them, or its page, is held.
_readings: WeakValueDictionary[str, _Reading] = WeakValueDictionary()


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    quotes: Sequence[Span] = ()
    page: _Reading = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "page", _readings.setdefault(self.text, _Reading(self.text)))


# Words, and the sources cited straight after them. A sentence's last clause may have none.
Clause = tuple[str, Sequence[Source]]


@dataclass(frozen=True)
class Finding:
    verdict: Literal["unsupported", "unchecked"]
    reasons: list[str]
    passages: list[str]
    # A model's yes may overrule an objection to wording, but not this one.
    disputes_figure: bool = False


def check_claim(claim: str, cited: Sequence[Source], others: Sequence[Source] = ()) -> Finding:
    figures = find_figures(claim)
    claimed = [figure for figure in figures if not figure.incidental]
    found = [_passages(claim, claimed, source, PASSAGE_WORDS) for source in cited]
    passages = [passage for texts, _ in found for passage in texts]
    if not passages:
        return Finding("unsupported", ["The cited source has no text."], [])
    evidence = "\n\n".join(passages)
    stated = find_figures(evidence)

    absent = [figure for figure in claimed if not borne_out(figure, stated)]
    words = without_figures(claim, figures)
    mismeasured = [
        f"The sentence has “{with_unit(claim, figure)}”, the cited source "
        f"“{with_unit(evidence, other)}”."
        for figure in claimed
        if (other := other_unit(claim, figure, evidence, stated))
    ]
    reasons = _absence_reasons(claim, words, absent, others) + mismeasured
    if all(comparable for _, comparable in found):
        reasons += [
            f"Where the sentence has “{_written(claim, figure)}”, "
            f"the cited source has “{_written(evidence, other)}”."
            for figure in claimed
            if (other := rival(claim, figure, evidence, stated))
        ]
        known = roots(terms(" ".join(source.name for source in cited)))
        asked = roots(terms(words))
        known.update(*(asked & source.page.roots for source in cited))
        reasons += wording_objections(words, known, evidence)
        reasons += polarity_objections(claim, evidence)
        for source, (texts, _) in zip(cited, found, strict=True) if cited[1:] else ():
            if _bears_on_nothing(words, claimed, "\n\n".join(texts)):
                reasons.append(f"{source.name} is cited, but bears out no part of it.")
    reasons = list(dict.fromkeys(reasons))
    disputed = bool(absent or mismeasured)
    return Finding("unsupported" if reasons else "unchecked", reasons, passages, disputed)


def check_clauses(clauses: Sequence[Clause], others: Sequence[Source] = ()) -> Finding:
    """A sentence with citations along its way. Each figure must be in its own clause's sources."""
    merged: dict[str, Source] = {}
    for source in (source for _, sources in clauses for source in sources):
        earlier = merged.get(source.text, replace(source, quotes=()))
        merged[source.text] = replace(source, quotes=(*earlier.quotes, *source.quotes))
    cited = list(merged.values())
    finding = check_claim("".join(text for text, _ in clauses).strip(), cited, others)
    # In "Smith [1] found 60", a citation stands before its words, and the clauses mean nothing.
    if finding.disputes_figure or re.search(r"\w", clauses[-1][0]):
        return finding
    for text, own in clauses:
        rest = [source for source in cited if source.text not in {each.text for each in own}]
        if own and rest and (part := check_claim(text, own, rest)).disputes_figure:
            reasons = [*finding.reasons, part.reasons[0]]
            return Finding("unsupported", reasons, finding.passages, disputes_figure=True)
    return finding


def _bears_on_nothing(words: str, claimed: Sequence[Figure], evidence: str) -> bool:
    shared, stated = overlap(words, evidence), find_figures(evidence)
    has_a_figure = any(borne_out(figure, stated) for figure in claimed)
    return shared.size - shared.new <= 1 and shared.size >= 5 and not has_a_figure


def without_figures(claim: str, figures: Sequence[Figure]) -> str:
    signs = list(claim)
    for start, end in (figure.span for figure in figures):
        signs[start:end] = "#" * (end - start)
    return "".join(signs)


def _passages(
    claim: str, claimed: Sequence[Figure], source: Source, max_words: int
) -> tuple[list[str], bool]:
    """The passages, and whether they are in the claim's language."""
    query = " ".join([claim, *(source.text[start:end] for start, end in source.quotes)])
    best = source.page.best(query, max_words, keep=source.quotes)
    comparable = not best or language(claim) == language(" ".join(each.text for each in best))
    if claimed and not comparable and not source.quotes:
        # With no quote and no shared words, only its figures lead to the right place.
        places = [place for figure in claimed for place in _places(figure, source)]
        best = source.page.best(query, max_words, keep=places)
    return [passage.text for passage in best], comparable


def _places(claimed: Figure, source: Source) -> list[Span]:
    agreeing = (figure.span for figure in source.page.figures if agree(claimed, figure))
    return list(islice(agreeing, _PLACES_PER_FIGURE))


def _absence_reasons(
    claim: str, words: str, absent: list[Figure], others: Sequence[Source]
) -> list[str]:
    homes: dict[Figure, str] = {}
    for other in _on_the_subject(words, others) if absent else ():
        if not (homeless := [figure for figure in absent if figure not in homes]):
            break
        passages, comparable = _passages(claim, homeless, other, _OTHER_WORDS)
        evidence = "\n\n".join(passages)
        shared = overlap(words, evidence)
        if not comparable or shared.new <= shared.size / 2:
            stated = find_figures(evidence)
            homes |= {figure: other.name for figure in homeless if borne_out(figure, stated)}
    return [
        f"“{_written(claim, figure)}” is not in the cited passages"
        + (f"; it stands in {homes[figure]}." if figure in homes else ".")
        for figure in absent
    ]


def _written(text: str, figure: Figure) -> str:
    return text[figure.span.start - figure.negative : figure.span.end]


def _on_the_subject(words: str, sources: Sequence[Source]) -> list[Source]:
    """A quick sieve, best first. Pages in another language cannot be told apart by their words."""
    asked, spoken = roots(terms(words)), language(words)
    shared = [(len(asked & source.page.roots), source) for source in sources]
    return [
        source
        for count, source in sorted(shared, key=lambda pair: -pair[0])
        if count >= len(asked) / 3 or source.page.language != spoken
    ][:_OTHERS_SEARCHED]

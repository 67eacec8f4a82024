"""Holds each sentence of a draft against the sources of the quotes that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from studio.answers.drafts import MARKER, MARKERS
from studio.citations.check import Source, check_claim, check_clauses
from studio.citations.figures import Figure, find_figures
from studio.citations.sentences import split_sentences
from studio.citations.spans import Span
from studio.citations.units import measure, other_unit, with_unit
from studio.citations.values import borne_out
from studio.log.entries import Drafted, Sentence
from studio.log.state import RunState

Verdict = Literal["supported", "unsupported", "unchecked"]
_ENUMERATOR = re.compile(r"\A[*_(（]*\d{1,2}[.)）、](?!\d)")
_STATEMENT = re.compile(r"[.!。！][*_\"”)]*\Z")


def claim_of(sentence: str) -> str:
    return MARKER.sub("", sentence).strip()


def clauses_of(sentence: str, state: RunState) -> list[tuple[str, list[str]]]:
    """Its words in pieces, each with the noted quotes that are cited straight after it."""
    pieces = [*MARKERS.split(sentence), ""]
    return [
        (said, [name for name in MARKER.findall(markers) if name in state.quotes])
        for said, markers in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def spans_by_source(quotes: Iterable[str], state: RunState) -> dict[str, list[Span]]:
    spans = defaultdict(list)
    for quote in map(state.quotes.__getitem__, quotes):
        spans[quote.source].append(Span(quote.start, quote.end))
    return spans


def checked_sentences(draft: str, state: RunState, texts: Mapping[str, str]) -> list[Sentence]:
    """The sentences that cite something or that code objects to. `texts` is by source id."""

    def sources(quotes: Iterable[str]) -> dict[str, Source]:
        return {
            name: Source(f"“{state.sources[name].title}”", texts[name], spans)
            for name, spans in spans_by_source(quotes, state).items()
        }

    quoted = sources(state.quotes)
    known = "\n\n".join([state.created.question, *(quote.text for quote in state.quotes.values())])
    known_figures = find_figures(known)
    refuted = {
        _gist(sentence.text): objections
        for earlier in state.drafts
        for sentence in earlier.sentences
        if (objections := objections_to(sentence, state))
    }
    sentences = []
    for start, end in split_sentences(draft):
        text = draft[start:end]
        claim, named = claim_of(text), list(dict.fromkeys(MARKER.findall(text)))
        # Ids with no words beside them would lend their look of support to whatever came before.
        quotes = [name for name in named if name in state.quotes and any(map(str.isalnum, claim))]
        objections = ["It cites something that is not a noted quote."] if quotes != named else []
        if not named:
            # Dropping its citation does not mend a sentence that was found unsupported.
            stray = _stray_figures(_ENUMERATOR.sub("", claim), known, known_figures)
            objections = stray or refuted.get(_gist(text), [])
        firm = bool(objections)
        if cited := sources(quotes):
            others = [source for name, source in quoted.items() if name not in cited]
            clauses = [(said, [*sources(own).values()]) for said, own in clauses_of(text, state)]
            finding = check_clauses(clauses, others)
            objections, firm = objections + finding.reasons, firm or finding.disputes_figure
        if quotes or objections:
            sentences.append(
                Sentence(
                    start=start, end=end, text=text, quotes=quotes, objections=objections, firm=firm
                )
            )
    return sentences


def _gist(sentence: str) -> str:
    return "".join(filter(str.isalnum, claim_of(sentence))).casefold()


def _stray_figures(uncited: str, known: str, stated: list[Figure]) -> list[str]:
    return [
        f"“{with_unit(uncited, figure)}” has no citation, and is in no quote."
        for figure in find_figures(uncited)
        # "Three reasons" is no finding; "ninety metres" is.
        if re.search(r"\d", uncited[slice(*figure.span)]) or any(measure(uncited, figure))
        if not figure.incidental
        if not borne_out(figure, stated) or other_unit(uncited, figure, known, stated)
    ]


def unchecked_statements(draft: Drafted) -> int:
    """Sentences of running text that cite nothing, so that nothing has judged them."""
    text, seen = draft.text, {sentence.start for sentence in draft.sentences}
    return sum(
        start not in seen and bool(_STATEMENT.search(text[start:end]))
        for start, end in split_sentences(text)
    )


def study(quote: str, text: str) -> None:
    """The first check against a page is the slow one, so it is made before there is a draft."""
    check_claim(quote, [Source("", text)])


def objections_to(sentence: Sentence, state: RunState) -> list[str]:
    """What stands against the sentence once the reviewer, if any, has been heard."""
    judgement = state.judgements.get(sentence.text)
    if judgement is None:
        return sentence.objections
    if judgement.supported:
        return sentence.objections if sentence.firm else []
    return [*sentence.objections, judgement.reason or "The reviewer found no support for it."]


def verdict_on(sentence: Sentence, state: RunState) -> Verdict:
    if objections_to(sentence, state):
        return "unsupported"
    return "supported" if sentence.text in state.judgements else "unchecked"

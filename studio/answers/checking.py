"""Holds each sentence of a draft against the sources of the quotes that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from studio.answers.drafts import MARKER
from studio.citations.check import Source, check_claim
from studio.citations.figures import Figure, find_figures
from studio.citations.sentences import split_sentences
from studio.citations.spans import Span
from studio.citations.values import borne_out
from studio.log.entries import Sentence
from studio.log.state import RunState

Verdict = Literal["supported", "unsupported", "unchecked"]
_ENUMERATOR = re.compile(r"\A[*_(（]*\d{1,2}[.)）、](?!\d)")


def claim_of(sentence: str) -> str:
    return MARKER.sub("", sentence).strip()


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
    known = [state.created.question, *(quote.text for quote in state.quotes.values())]
    known_figures = find_figures("\n\n".join(known))
    sentences = []
    for start, end in split_sentences(draft):
        text = draft[start:end]
        claim, named = claim_of(text), list(dict.fromkeys(MARKER.findall(text)))
        # Ids with no words beside them would lend their look of support to whatever came before.
        quotes = [name for name in named if name in state.quotes and any(map(str.isalnum, claim))]
        objections = ["It cites something that is not a noted quote."] if quotes != named else []
        if not named:
            objections = _stray_figures(_ENUMERATOR.sub("", claim), known_figures)
        firm = bool(objections)
        if cited := sources(quotes):
            others = [source for name, source in quoted.items() if name not in cited]
            finding = check_claim(claim, list(cited.values()), others)
            objections, firm = objections + finding.reasons, firm or finding.disputes_figure
        if quotes or objections:
            sentences.append(
                Sentence(
                    start=start, end=end, text=text, quotes=quotes, objections=objections, firm=firm
                )
            )
    return sentences


def _stray_figures(uncited: str, known: list[Figure]) -> list[str]:
    return [
        f"“{written}” has no citation, and is in no quote."
        for figure in find_figures(uncited)
        if any(map(str.isdigit, written := uncited[figure.span.start : figure.span.end]))
        and not (figure.incidental or borne_out(figure, known))
    ]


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

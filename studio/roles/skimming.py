"""Notes without a model. In its first round a researcher can only leave out what code shows it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from studio.citations.passages import Index, Page
from studio.citations.spans import Span
from studio.citations.words import terms
from studio.engine.step import Step
from studio.log import entries as log
from studio.prompts import in_turns, tokens
from studio.roles import notes
from studio.threads import in_thread

CHUNKS_OF_A_PAGE = 6  # for each part
LABEL_TOKENS = 20


class Chunk(NamedTuple):
    source: str
    span: Span
    terms: list[str]


async def skim(step: Step, parts: Sequence[log.Part], sources: Sequence[str]) -> bool:
    """Notes the best passages. Says whether they bear on every part, and come from two pages."""
    pages = {name: await step.library.page(name) for name in sources}
    ranked = await in_thread(_rankings, pages, parts)
    # What the writer has room for, less the share of the parts that are left to the model.
    writer = next(agent for agent in step.team.agents if agent.role in ("writer", "proposer"))
    budget = writer.source_tokens * sum(map(bool, ranked)) / len(parts)
    chosen: dict[str, Chunk] = {}
    for chunk in in_turns(ranked):
        text = " ".join(pages[chunk.source].text[slice(*chunk.span)].split())
        if text not in chosen and (cost := tokens(text) + LABEL_TOKENS) <= budget:
            chosen[text] = chunk
            budget -= cost
    if names := [notes.keep(step, c.source, pages[c.source].text, c.span) for c in chosen.values()]:
        text = "Code picked these quotes by their words, so some may be beside the point."
        step.journal.write(log.Posted(**step.where, text=text, quotes=names))
    return all(ranked) and step.state.pages_read >= 2


def _rankings(pages: Mapping[str, Page], parts: Sequence[log.Part]) -> list[list[Chunk]]:
    # One index over all pages, as the scores of separate ones cannot be compared.
    chunks = [Chunk(name, *each) for name, page in pages.items() for each in page.chunk_terms]
    index = Index([chunk.terms for chunk in chunks])
    return [_ranked(chunks, index, part) for part in parts]


def _ranked(chunks: Sequence[Chunk], index: Index, part: log.Part) -> list[Chunk]:
    """Empty unless a chunk has a third of a query's words: two at least, and four are enough."""
    asked = [part.question, *part.queries]
    queries, scores = [set(terms(query)) for query in asked], index.scores(" ".join(asked))
    taken: Counter[str] = Counter()
    ranked, covered = [], False
    for at in sorted(range(len(chunks)), key=lambda at: -scores[at]):
        if taken[(chunk := chunks[at]).source] == CHUNKS_OF_A_PAGE:
            continue
        shares = [(len(query.intersection(chunk.terms)), len(query)) for query in queries]
        if fitting := [(shared, size) for shared, size in shares if shared >= 2]:
            covered |= any(shared >= min(size / 3, 4) for shared, size in fitting)
            taken[chunk.source] += 1
            ranked.append(chunk)
    return ranked if covered else []

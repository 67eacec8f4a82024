"""Shares a token budget among the pages that bear on a question."""

from collections.abc import Mapping
from typing import NamedTuple

from studio.citations.passages import CHUNK_WORDS, Page, Passage
from studio.citations.words import terms
from studio.log.entries import SourceRead
from studio.prompts import fenced, tokens

WORDS_A_TOKEN = 0.6
SMALLEST_SHARE_TOKENS = 140


class Excerpt(NamedTuple):
    source: SourceRead
    passages: list[Passage]  # best first

    def __str__(self) -> str:
        in_order = sorted(self.passages, key=lambda passage: passage.start)
        label = f"{self.source.id} ({self.source.form}) {self.source.title[:80]}"
        return fenced("source", "\n[…]\n".join(passage.text for passage in in_order), label)


def excerpts(pages: Mapping[str, tuple[SourceRead, Page, str]], budget: float) -> list[Excerpt]:
    """`pages` gives each source with its text and its query. The user's files come first."""
    cover = {name: _cover(page, query) for name, (_, page, query) in pages.items()}
    ranked = sorted(pages, key=lambda name: (pages[name][0].form != "file", -cover[name]))
    chosen = ranked[: max(int(budget // SMALLEST_SHARE_TOKENS), 1)]
    found = []
    # Worst first, so that what a thin page leaves over goes to the better ones.
    for left, name in reversed(list(enumerate(chosen, 1))):
        source, page, query = pages[name]
        # A page that shares no word with the query may be in another language: show its opening.
        share = budget / left if cover[name] or not any(cover.values()) else SMALLEST_SHARE_TOKENS
        if excerpt := _within(source, page, query, share):
            budget -= tokens(str(excerpt))
            found.append(excerpt)
    return found[::-1]


def _cover(page: Page, query: str) -> int:
    """BM25 scores of different pages cannot be compared; counts of the query's terms can."""
    best = " ".join(passage.text for passage in page.best(query, 2 * CHUNK_WORDS))
    return len(set(terms(query)) & set(terms(best)))


def _within(source: SourceRead, page: Page, query: str, budget: float) -> Excerpt | None:
    words = int((budget - tokens(str(Excerpt(source, [])))) * WORDS_A_TOKEN)
    while words >= 10:
        passages = page.best(query, words)
        excerpt = Excerpt(source, [each for each in passages if each.score > 0] or passages)
        if tokens(str(excerpt)) <= budget:
            return excerpt
        words = int(words * 0.8)
    return None

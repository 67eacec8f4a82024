"""Picks the parts of a page that bear on a query."""

import logging
import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from studio.citations.sentences import split_prose
from studio.citations.spans import Span
from studio.citations.words import WORD, count_words, terms

CHUNK_WORDS = 60
# A PDF breaks lines inside sentences.
_LINE = re.compile(r"[^\r\n]+(?:\r?\n[a-z][^\r\n]*)*+")


@dataclass(frozen=True)
class Passage:
    text: str
    start: int
    end: int
    score: float


class Index:
    """BM25 over lists of terms."""

    def __init__(self, corpus: list[list[str]]) -> None:
        import bm25s

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets its own to DEBUG.
        self._size, self._bm25 = len(corpus), bm25s.BM25()
        self.vocabulary: Collection[str] = ()
        if any(corpus):
            self._bm25.index(corpus, show_progress=False)
            self.vocabulary = self._bm25.vocab_dict

    def scores(self, query: str) -> list[float]:
        wanted = list(dict.fromkeys(terms(query)))
        if not wanted or not self.vocabulary:
            return [0.0] * self._size
        return self._bm25.get_scores(wanted).tolist()


class Page:
    """A text that is indexed once, at its first query."""

    def __init__(self, text: str) -> None:
        self.text = text

    def best(self, query: str, max_words: int = 600, keep: Sequence[Span] = ()) -> list[Passage]:
        """Best first, with neighbours joined. The spans in `keep` are there whatever they cost."""
        scores = self._index.scores(query)
        kept = {index for span in keep for index in self._overlapping(span)}
        chosen = [Passage("", *self._chunks[index][0], scores[index]) for index in kept]
        room = max_words - sum(self._chunks[index][1] for index in kept)
        for index in sorted(range(len(scores)), key=lambda index: -scores[index]):
            if room <= 0:
                break
            span, size = self._chunks[index]
            if index in kept or (size > room and chosen):
                continue
            if size > room:
                span = self._densest(span, query, room)
            chosen.append(Passage("", *span, scores[index]))
            room -= size
        return sorted(self._joined(chosen), key=lambda passage: -passage.score)

    def around(self, start: int, end: int, max_words: int = 600) -> Passage:
        """The whole span, with as much of the text on both sides as fits."""
        room = max(max_words - count_words(self.text[start:end]), 0)
        reach = 50 * room
        before = [word.start() for word in WORD.finditer(self.text, max(start - reach, 0), start)]
        after = [word.end() for word in WORD.finditer(self.text, end, end + reach)]
        left = min(len(before), max(room // 2, room - len(after)))
        right = min(len(after), room - left)
        start, end = before[-left] if left else start, after[right - 1] if right else end
        return Passage(self.text[start:end], start, end, 0.0)

    @property
    def vocabulary(self) -> Collection[str]:
        return self._index.vocabulary

    @cached_property
    def chunk_terms(self) -> list[tuple[Span, list[str]]]:
        return [(span, terms(self.text[span.start : span.end])) for span, _ in self._chunks]

    @cached_property
    def _chunks(self) -> list[tuple[Span, int]]:
        """Runs of whole sentences, each with its number of words."""
        chunks: list[tuple[Span, int]] = []
        for span, size in self._pieces():
            if chunks and chunks[-1][1] + size <= CHUNK_WORDS:
                last, last_size = chunks.pop()
                span, size = Span(last.start, span.end), last_size + size
            chunks.append((span, size))
        return chunks

    def _pieces(self) -> Iterator[tuple[Span, int]]:
        for line in _LINE.finditer(self.text):
            for sentence in split_prose(self.text, *line.span()):
                size = count_words(self.text[sentence.start : sentence.end])
                if size <= 2 * CHUNK_WORDS:
                    yield sentence, size
                    continue
                words = [word.span() for word in WORD.finditer(self.text, *sentence)]
                for at in range(0, size, CHUNK_WORDS):
                    part = words[at : at + CHUNK_WORDS]
                    yield Span(part[0][0], part[-1][1]), len(part)

    @cached_property
    def _index(self) -> Index:
        return Index([found for _, found in self.chunk_terms])

    def _overlapping(self, span: Span) -> range:
        return range(
            bisect_right(self._chunks, span.start, key=lambda chunk: chunk[0].end),
            bisect_left(self._chunks, span.end, key=lambda chunk: chunk[0].start),
        )

    def _densest(self, span: Span, query: str, size: int) -> Span:
        words = [word.span() for word in WORD.finditer(self.text, *span)]
        wanted = set(terms(query))
        runs = (Span(a[0], b[1]) for a, b in zip(words, words[size - 1 :], strict=False))
        return max(runs, key=lambda run: len(wanted & set(terms(self.text[run.start : run.end]))))

    def _joined(self, chosen: list[Passage]) -> list[Passage]:
        joined: list[Passage] = []
        for passage in sorted(chosen, key=lambda passage: passage.start):
            start, score = passage.start, passage.score
            if joined and not self.text[joined[-1].end : start].strip():
                last = joined.pop()
                start, score = last.start, max(last.score, score)
            joined.append(Passage(self.text[start : passage.end], start, passage.end, score))
        return joined

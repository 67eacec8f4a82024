"""Catches a figure that the source has, but for something else."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from studio.citations.figures import Figure
from studio.citations.values import agree
from studio.citations.words import is_han, tokens

# How many more words in a row must surround the other figure than surround the claim's own.
_LEAD = 4
_REACH = 80


def rival(claim: str, claimed: Figure, evidence: str, stated: Sequence[Figure]) -> Figure | None:
    """The different figure that the source puts in the very words that the claim uses."""
    ours = _surroundings(claim, claimed)

    def fit(figure: Figure) -> float:
        return sum(map(_shared_run, ours, _surroundings(evidence, figure)))

    def same(figure: Figure) -> bool:
        undated = claimed.kind == "date" and agree(figure, claimed)
        return undated or (agree(claimed, figure) and claimed.negative == figure.negative)

    rivals = [f for f in stated if f.kind == claimed.kind and not f.incidental and not same(f)]
    best = max(rivals, key=fit, default=None)
    if best and fit(best) >= _LEAD + max(map(fit, filter(same, stated)), default=0):
        return best
    return None


@lru_cache(maxsize=2048)
def _surroundings(text: str, figure: Figure) -> tuple[list[str], list[str]]:
    start, end = figure.span
    return tokens(text[max(start - _REACH, 0) : start])[::-1], tokens(text[end : end + _REACH])


def _shared_run(ours: list[str], theirs: list[str]) -> float:
    run = takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))
    return sum(0.5 if is_han(word) else 1 for word, _ in run)

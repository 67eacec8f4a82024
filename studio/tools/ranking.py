"""Merges the services' lists of papers into one, by reciprocal rank fusion."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from studio.citations.words import terms
from studio.log.entries import Hit

RANK_OFFSET = 20  # the larger, the more that agreement between lists outweighs a place in one
HOP_WEIGHT = 0.5
CLASSICS = 3
CITATIONS_OF_A_CLASSIC = 100
_RETRACTED = re.compile(r"\A\W*(retracted(?: article)?|withdrawn)\s*:", re.IGNORECASE)


class Listing(NamedTuple):
    name: str  # a service, `references` or `citers`
    hits: Sequence[Hit]

    @property
    def weight(self) -> float:
        return HOP_WEIGHT if self.name in ("references", "citers") else 1


@dataclass
class Candidate:
    hit: Hit
    score: float = 0
    found_by: list[str] = field(default_factory=list)
    searched: bool = False  # found by a search, and not only by a hop
    classic: bool = False


def fused(listings: Sequence[Listing]) -> list[Candidate]:
    """Each paper once, best first."""
    places = [(n, rank) for n, each in enumerate(listings) for rank in range(len(each.hits))]
    hits = [listings[n].hits[rank] for n, rank in places]
    candidates = []
    for group in _duplicates(hits):
        candidate = Candidate(_merged([hits[at] for at in group]))
        for n, rank in dict(places[at] for at in reversed(group)).items():
            candidate.score += listings[n].weight / (RANK_OFFSET + rank)
            candidate.searched |= listings[n].weight == 1
        candidate.found_by = list(dict.fromkeys(listings[places[at][0]].name for at in group))
        candidates.append(candidate)
    return sorted(candidates, key=lambda candidate: -candidate.score)


def best(candidates: list[Candidate], wanted: int, topic: str) -> list[Candidate]:
    """Searches favour new wording, so places are kept for the most cited papers on the topic."""
    asked = set(terms(topic))
    # Everybody cites the same few tools: a hop's paper must also share words with the topic.
    relevant = [
        each
        for each in candidates
        if each.searched or len(asked & set(terms(f"{each.hit.title} {each.hit.abstract}"))) > 1
    ]
    cited = [
        at
        for at, each in enumerate(relevant)
        if (each.hit.citations or 0) >= CITATIONS_OF_A_CLASSIC and not each.hit.retracted
    ]
    classics = sorted(cited, key=lambda at: -(relevant[at].hit.citations or 0))[:CLASSICS]
    kept = sorted(list(dict.fromkeys([*classics, *range(len(relevant))]))[:wanted])
    return [replace(relevant[at], classic=at >= wanted) for at in kept]


def is_retracted(hit: Hit) -> bool:
    return bool(hit.retracted or _RETRACTED.match(hit.title))


def _duplicates(hits: list[Hit]) -> list[list[int]]:
    """A record with two ids joins the records that have one each."""
    leader = list(range(len(hits)))

    def root(at: int) -> int:
        while leader[at] != at:
            leader[at] = leader[leader[at]]
            at = leader[at]
        return at

    first: dict[tuple[str, str], int] = {}
    for at, hit in enumerate(hits):
        for key in _keys(hit):
            leader[root(at)] = root(first.setdefault(key, at))
    groups = defaultdict(list)
    for at in range(len(hits)):
        groups[root(at)].append(at)
    return list(groups.values())


def _keys(hit: Hit) -> Iterator[tuple[str, str]]:
    ids = {"doi": hit.doi, "arxiv": hit.arxiv_id, "url": hit.url}
    yield from ((kind, value.lower()) for kind, value in ids.items() if value)
    title = "".join(re.findall(r"[^\W_]", _RETRACTED.sub("", hit.title).casefold()))
    # Many papers are called "Deep learning" or "Editorial", so a short title needs an author too.
    if len(title.encode()) >= 30:
        yield "title", title
    elif title and hit.authors:
        yield "title", f"{title} {hit.authors[0].casefold().rpartition(' ')[2]}"


def _merged(hits: list[Hit]) -> Hit:
    fields = {
        name: next(filter(None, (getattr(hit, name) for hit in hits)), getattr(hits[0], name))
        for name in Hit.model_fields
    }
    # Crossref knows the publisher's DOI, and not arXiv's.
    published = [hit.doi for hit in hits if hit.doi and not hit.doi.startswith("10.48550/")]
    counts = [hit.citations for hit in hits if hit.citations is not None]
    fields |= {
        "doi": published[0] if published else fields["doi"],
        "citations": max(counts, default=None),
        "code_urls": list(dict.fromkeys(url for hit in hits for url in hit.code_urls)),
        "retracted": any(map(is_retracted, hits)) or None,
    }
    return Hit(**fields)

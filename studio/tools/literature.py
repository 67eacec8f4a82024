"""A survey of the literature: search, one hop, retractions, and the texts."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from studio.llm.caller import Where
from studio.log.entries import Hit
from studio.log.proposing import Paper
from studio.services import service
from studio.tools import scholarly
from studio.tools.code_links import MAX_LINKS, code_links
from studio.tools.library import Library
from studio.tools.ranking import Candidate, Listing

PAPERS_A_QUERY = 20
SEEDS = 3
_HOPS: tuple[scholarly.Hop, ...] = ("references", "citers")


class Survey:
    def __init__(self, library: Library, where: Where) -> None:
        self._library, self._where = library, where
        self.failed: dict[str, str] = {}
        self.unread: list[str] = []

    async def search(self, queries: Sequence[str]) -> list[Listing]:
        asked = [("arxiv", "\n".join(queries), partial(scholarly.arxiv, wanted=2 * PAPERS_A_QUERY))]
        openalex = partial(scholarly.openalex, wanted=PAPERS_A_QUERY, with_retracted=True)
        scholar = partial(scholarly.semantic_scholar, wanted=PAPERS_A_QUERY)
        for query in queries:
            asked += [("openalex", query, openalex), ("semantic_scholar", query, scholar)]
        return await asyncio.gather(
            *(
                self._list(name, name, query, partial(find, query))
                for name, query, find in asked
                if self._usable(name)
            )
        )

    async def hop(self, candidates: Sequence[Candidate]) -> list[Listing]:
        """The references and citers of the best papers."""
        # Semantic Scholar takes a request a second, so it is asked about one paper only.
        seeds, scholar = [], self._usable("semantic_scholar")
        for paper in (each.hit for each in candidates if not each.hit.retracted):
            if paper.openalex_id and self._usable("openalex"):
                seeds.append(("openalex", scholarly.openalex_hop, paper))
            elif (paper.arxiv_id or paper.doi) and scholar:
                scholar = False
                seeds.append(("semantic_scholar", scholarly.semantic_scholar_hop, paper))
        return await asyncio.gather(
            *(
                self._list(hop, name, f"{hop} of {paper.url}", partial(find, paper, hop))
                for name, find, paper in seeds[:SEEDS]
                for hop in _HOPS
            )
        )

    async def flag_retractions(self, candidates: Sequence[Candidate]) -> None:
        dois = [each.hit.doi for each in candidates if each.hit.doi]
        if not dois or not self._usable("crossref"):
            return
        asked = f"retractions among {' '.join(dois)}"
        found = await self._list("crossref", "crossref", asked, partial(scholarly.crossref, dois))
        known = {hit.doi.lower(): hit.retracted for hit in found.hits}
        for each in candidates:
            retracted = each.hit.retracted or known.get(each.hit.doi.lower())
            each.hit = each.hit.model_copy(update={"retracted": retracted})

    async def read(self, candidates: Sequence[Candidate], full_texts: int) -> list[Paper]:
        """A retracted paper is listed but not read, so that nothing can quote it."""
        open_access = [c for c in candidates if c.hit.full_text_url and not c.hit.retracted]
        return await asyncio.gather(
            *(
                self._read(f"P{number}", each, each in open_access[:full_texts])
                for number, each in enumerate(candidates, 1)
            )
        )

    async def _read(self, name: str, candidate: Candidate, in_full: bool) -> Paper:
        hit, source, links = candidate.hit, "", candidate.hit.code_urls
        if in_full:
            source = (await self._library.read(self._where, hit.full_text_url, hit)).source
            self.unread += [] if source else [hit.title]
        if full_text := bool(source):
            links = [*links, *code_links((await self._library.page(source)).text)]
        elif hit.abstract and not hit.retracted:
            source = await self._library.abstract(hit)
        return Paper(
            **hit.model_dump(exclude={"code_urls"}),
            code_urls=list(dict.fromkeys(links))[:MAX_LINKS],
            id=name,
            found_by=candidate.found_by,
            classic=candidate.classic,
            source=source,
            full_text=full_text,
        )

    def _usable(self, name: str) -> bool:
        return service(name).reachable and name not in self.failed

    async def _list(
        self, name: str, engine: str, asked: str, find: Callable[[], list[Hit]]
    ) -> Listing:
        found = await self._library.consult(self._where, engine, asked, find)
        if found.error:
            self.failed.setdefault(engine, found.error)
        return Listing(name, found.hits)

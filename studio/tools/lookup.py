"""One round of an agent's searches and reads, all at once, and no longer than is useful."""

import asyncio
from collections.abc import Coroutine, Iterator
from dataclasses import dataclass, field
from typing import Any

from studio.llm.caller import Where
from studio.log.entries import Hit
from studio.services import service
from studio.tools import scholarly
from studio.tools.library import WEB, Library
from studio.tools.ranking import is_retracted

# With something to read in hand, how long to wait for the next arrival.
GRACE_WITH_MOST_SECONDS = 0.5
GRACE_SECONDS = 1.0
GRACE_WITH_LITTLE_SECONDS = 4.0


@dataclass
class Findings:
    """Filled as things arrive, so what comes late is there for the next round."""

    sources: dict[str, str] = field(default_factory=dict)  # id → what to look for in it
    hits: list[Hit] = field(default_factory=list)
    opened: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    web_searches: int = 0
    web_failures: list[str] = field(default_factory=list)

    def add(self, source: str, query: str) -> None:
        self.sources[source] = f"{self.sources.get(source, '')} {query}"


class Lookup:
    def __init__(self, library: Library, where: Where, findings: Findings) -> None:
        self._library, self._where, self._findings = library, where, findings
        self._pending: dict[asyncio.Task[None], bool] = {}  # → whether it can lead to a page
        self._pages = self._abstracts = 0
        self._open = True

    def search(self, query: str, pages: int) -> None:
        self._start(self._search(query, pages))

    def papers(self, query: str) -> None:
        for engine in scholarly.SERVICES:
            if service(engine).reachable:
                self._start(self._papers(engine, query), leads_to_page=False)

    def read(self, hit: Hit, query: str) -> None:
        self._start(self._read_first(iter([hit]), query, by_name=True))

    async def wait(self) -> None:
        settled = 0
        while self._pending:
            done, _ = await asyncio.wait(
                self._pending, timeout=self._patience(settled), return_when=asyncio.FIRST_COMPLETED
            )
            if not done:
                break
            for task in done:
                settled += 1
                del self._pending[task]
                task.result()
        self._open = False

    def _patience(self, settled: int) -> float | None:
        if self._pages >= 3 * len(self._pending):
            return GRACE_WITH_MOST_SECONDS
        if self._pages >= 2 and settled >= len(self._pending):
            return GRACE_SECONDS
        if self._pages or (self._abstracts and not any(self._pending.values())):
            return GRACE_WITH_LITTLE_SECONDS
        return None

    def _start(self, work: Coroutine[Any, Any, None], leads_to_page: bool = True) -> None:
        self._pending[asyncio.create_task(work)] = leads_to_page

    async def _hits(self, engine: str, query: str) -> list[Hit]:
        found = await self._library.search(self._where, engine, query)
        hits = [hit for hit in found.hits if not is_retracted(hit)]
        if found.error:
            self._findings.remarks.append(f"The {engine} search for {query!r} FAILED.")
        elif not found.hits:
            self._findings.remarks.append(f"The {engine} search for {query!r} found nothing.")
        if engine == WEB:
            self._findings.web_searches += 1
            self._findings.web_failures += [found.error] if found.error else []
        self._findings.hits += hits
        return hits

    async def _search(self, query: str, pages: int) -> None:
        hits = await self._hits(WEB, query)
        # The readers share one list, so a page that fails gives way to the next result.
        candidates = iter(hits)
        for _ in hits[:pages] if self._open else ():
            self._start(self._read_first(candidates, query))

    async def _papers(self, engine: str, query: str) -> None:
        papers = [paper for paper in await self._hits(engine, query) if paper.abstract]
        for source in await asyncio.gather(*map(self._library.abstract, papers)):
            self._abstracts += 1
            self._findings.add(source, query)
        self._findings.opened.update(paper.url for paper in papers)

    async def _read_first(self, hits: Iterator[Hit], query: str, by_name: bool = False) -> None:
        for hit in hits:
            if hit.url in self._findings.opened and not by_name:
                continue
            self._findings.opened.add(hit.url)
            paper = hit if hit.authors else None
            read = await self._library.read(self._where, hit.full_text_url or hit.url, paper)
            if read.source:
                self._pages += 1
                self._findings.add(read.source, query)
            elif by_name:
                self._findings.remarks.append(f"Reading FAILED: {read.error}")
            if read.source or not self._open:
                return

"""A run's searches and sources. Each search or read happens once, whoever asks, and is logged."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any, Literal

from evidence import store
from missions.downloads import DownloadError, TimedOut
from studio.citations.check import Source
from studio.citations.passages import Page
from studio.llm.caller import Where
from studio.log import entries as log
from studio.log.journal import Journal
from studio.services import redacted
from studio.threads import in_thread
from studio.tools import scholarly, searching, web
from studio.tools.reader import Snapshot, one_line, read_page
from studio.tools.searching import SearchFailed

Find = Callable[[], list[log.Hit]]

WEB = "web"
_SEARCHES: dict[str, Callable[[str], list[log.Hit]]] = {WEB: web.search, **scholarly.SERVICES}


class Library:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._state = journal, journal.state
        self._calls: dict[tuple[str, str], asyncio.Task[log.ToolFinished]] = {}
        self._pages: dict[str, Page] = {}

    async def search(self, where: Where, engine: str, query: str) -> log.ToolFinished:
        return await self.consult(where, engine, query, lambda: _SEARCHES[engine](query))

    async def consult(self, where: Where, engine: str, asked: str, find: Find) -> log.ToolFinished:
        """Any request to a search service. `asked` tells it from the others, in the log too."""
        return await self._once(where, engine, asked, lambda: self._search(where, engine, find))

    async def read(self, where: Where, url: str, paper: log.Hit | None = None) -> log.ToolFinished:
        url = url.partition("#")[0]
        return await self._once(where, "read", url, lambda: self._read(url, paper))

    async def abstract(self, paper: log.Hit) -> str:
        text = f"{paper.title}\n\n{paper.abstract}"
        return self._add("abstract", paper, *await in_thread(_stored, text))

    async def page(self, source: str) -> Page:
        if source not in self._pages:
            data = await in_thread(store.read_bytes, self._state.sources[source].sha256)
            self._pages.setdefault(source, _page(data.decode()))
        return self._pages[source]

    async def _once(
        self,
        where: Where,
        tool: str,
        asked: str,
        work: Callable[[], Coroutine[Any, Any, dict[str, Any]]],
    ) -> log.ToolFinished:
        async def logged() -> log.ToolFinished:
            self._journal.write(log.ToolStarted(**where, tool=tool, input=asked))
            began, outcome = time.monotonic(), await work()
            seconds = time.monotonic() - began
            finished = log.ToolFinished(**where, tool=tool, input=asked, seconds=seconds, **outcome)
            self._journal.write(finished)
            return finished

        if earlier := self._state.tools.get((tool, asked)):
            return earlier
        if (tool, asked) not in self._calls:
            self._calls[tool, asked] = asyncio.create_task(logged())
        return await asyncio.shield(self._calls[tool, asked])

    async def _search(self, where: Where, engine: str, find: Find) -> dict[str, Any]:
        breaker, failure = searching.breakers[engine], None
        for _ in range(2):
            if breaker.paused or (failure and failure.wait > searching.SEARCH_SECONDS):
                break
            if failure:
                self._journal.write(log.Retry(**where, what=engine, reason=_reason(failure)))
                await asyncio.sleep(failure.wait)
            try:
                hits = await _timed_search(find)
            except SearchFailed as error:
                failure = error
                breaker.record(worked=False)
            else:
                breaker.record(worked=True)
                return {"hits": hits}
        paused = f"paused for {searching.PAUSE_SECONDS:g} s after three failures in a row"
        return {"error": _reason(failure) if failure else paused}

    async def _read(self, url: str, paper: log.Hit | None) -> dict[str, Any]:
        for source in self._state.sources.values():
            if source.form == "page" and source.url == url:  # reached through a redirect
                return {"source": source.id}
        slow = {_host(call.input) for call in self._state.tools.values() if call.timed_out}
        if _host(url) in slow:
            return {"error": f"{_host(url)} is skipped: it timed out earlier in this run."}
        try:
            snapshot, sha256, page = await in_thread(_fetched, url)
        except DownloadError as error:
            return {"error": _reason(error), "timed_out": isinstance(error, TimedOut)}
        # A catalogue knows a paper's title and authors better than its PDF does.
        about = paper.model_copy(update={"url": snapshot.url}) if paper else described(snapshot)
        return {"source": self._add("page", about, sha256, page)}

    def _add(
        self, form: Literal["page", "abstract"], about: log.Hit, sha256: str, page: Page
    ) -> str:
        for known in self._state.sources.values():
            # A mirror is no second source, nor is one paper in two catalogues.
            same_paper = form == known.form == "abstract" and (
                known.title.lower() == about.title.lower()
                or (about.doi and known.doi.lower() == about.doi.lower())
            )
            if known.sha256 == sha256 or same_paper:
                return known.id
        entry = source_entry(len(self._state.sources) + 1, form, about, sha256)
        self._pages[entry.id] = page
        self._journal.write(entry)
        return entry.id


def described(snapshot: Snapshot) -> log.Hit:
    authors = list(snapshot.authors)
    return log.Hit(url=snapshot.url, title=snapshot.title, authors=authors, year=snapshot.year)


def source_entry(
    number: int, form: Literal["page", "file", "abstract"], about: log.Hit, sha256: str
) -> log.SourceRead:
    fields = about.model_dump(exclude={"abstract"})
    return log.SourceRead(id=f"S{number}", form=form, sha256=sha256, **fields)


async def _timed_search(find: Find) -> list[log.Hit]:
    try:
        async with asyncio.timeout(searching.SEARCH_SECONDS):
            return await in_thread(find)
    except TimeoutError:
        raise SearchFailed(f"no answer within {searching.SEARCH_SECONDS:g} s") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise SearchFailed(f"its reply is not in the expected form ({error})") from None


def _fetched(url: str) -> tuple[Snapshot, str, Page]:
    snapshot = read_page(url)
    return snapshot, *_stored(snapshot.text)


def _stored(text: str) -> tuple[str, Page]:
    page = _page(text)
    page.best("index", 1)  # builds the index now, while other pages are still on their way
    return store.put_bytes(text.encode()).sha256, page


def _page(text: str) -> Page:
    """The citation checker's own, so that a text is indexed once."""
    return Source("", text).page


def _host(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].lower()


def _reason(error: Exception) -> str:
    return one_line(redacted(str(error)))

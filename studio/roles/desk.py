"""Carries out the tool calls that a model asks for, as far as its agent is allowed them."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from math import ceil

from studio.engine.step import Step
from studio.llm.shapes import Line, Shape
from studio.log import entries as log
from studio.prompts import joined, section
from studio.services import service
from studio.teams.schema import Agent
from studio.threads import in_thread
from studio.tools import scholarly, web
from studio.tools.excerpts import Excerpt, excerpts
from studio.tools.lookup import Findings, Lookup
from studio.tools.reader import one_line

TOOLS = {
    "search": "a web query; its top pages are read for you",
    "papers": "two to five keywords; finds abstracts",
    "read": "a source's id (an abstract's gets the full text) or a listed address, "
    "then words to look for",
    "ask": "a teammate's name, a colon, and a question",
}
URL = re.compile(r"https?://(?:[!#-'*-;=?-Z^-z|~]|\([\w%.-]*\))+(?<![.,;:!?'*])")
UNREAD_LISTED = 4


class ToolCall(Shape):
    tool: Line
    input: Line


def usable_tools(agent: Agent) -> list[str]:
    online = {
        "search": web.available(),
        "papers": any(service(name).reachable for name in scholarly.SERVICES),
    }
    return [tool for tool in agent.tools if online.get(tool, True)]


class Desk:
    def __init__(self, step: Step, focus: str, ask: Callable[[str, str], Awaitable[str]]) -> None:
        self._step, self._focus, self._ask = step, focus, ask
        self.findings = Findings()
        self.shown: list[Excerpt] = []
        # A query goes to strangers, so no model that has seen the user's files may write one.
        withheld = ("search", "papers") if step.state.files else ()
        self.tools = [tool for tool in usable_tools(step.agent) if tool not in withheld]

    async def carry_out(
        self, name: str, calls: Sequence[ToolCall], pages: int, planned: bool = False
    ) -> None:
        """`pages` is shared among the searches. `planned` calls come from the question alone."""
        lookup = Lookup(self._step.library, self._step.where, self.findings)
        searches = sum(call.tool == "search" for call in calls)
        questions: list[Awaitable[str]] = []
        for call in calls:
            asked = one_line(call.input, 2000 if call.tool == "read" else 300)
            if not (planned or call.tool in self.tools) or not asked:
                self._refuse(call, "no such tool is available here" if asked else "it has no input")
            elif call.tool == "search":
                lookup.search(asked, ceil(pages / searches))
            elif call.tool == "papers":
                lookup.papers(asked)
            elif call.tool == "read":
                self._read(lookup, call, *asked.partition(" ")[::2])
            else:
                questions.append(self._ask(f"{name}-ask-{len(questions) + 1}", asked))
        *answers, _ = await asyncio.gather(*questions, lookup.wait())
        self.findings.remarks += map(str, answers)

    async def results(self, budget: float) -> str:
        """What has arrived since the last time."""
        found, state = self.findings, self._step.state
        wanted, found.sources = found.sources, {}
        pages = {
            name: (
                state.sources[name],
                await self._step.library.page(name),
                f"{self._focus} {query}",
            )
            for name, query in wanted.items()
        }
        shown = await in_thread(excerpts, pages, budget)
        self.shown += shown
        remarks, found.remarks = found.remarks, []
        return joined("\n".join(map(str, shown)), "\n".join(remarks)) or "Nothing new."

    def unread(self) -> str:
        hits = {hit.url: hit for hit in self.findings.hits if hit.url not in self.findings.opened}
        lines = [f"{url} {hit.title[:60]}" for url, hit in hits.items() if len(url) <= 120]
        return section("Not yet read", lines[:UNREAD_LISTED] if "read" in self.tools else [])

    def _read(self, lookup: Lookup, call: ToolCall, target: str, query: str) -> None:
        state = self._step.state
        source = state.sources.get(target.strip(":,").upper())
        # A page could talk a model into any address, with what it has read in the query string.
        listed = {url: log.Hit(url=url, title="") for url in URL.findall(self._step.question)}
        listed |= {hit.url: hit for search in state.tools.values() for hit in search.hits}
        if source and source.form != "abstract":
            self.findings.add(source.id, query)
        elif hit := listed.get(source.url if source else target):
            lookup.read(hit, query)
        else:
            self._refuse(call, "only addresses from the question or from a search can be read")

    def _refuse(self, call: ToolCall, reason: str) -> None:
        tool, asked = one_line(call.tool, 40), one_line(call.input)
        self._step.journal.write(
            log.ToolRefused(**self._step.where, tool=tool, input=asked, reason=reason)
        )
        self.findings.remarks.append(f"Your {tool} call was refused: {reason}.")

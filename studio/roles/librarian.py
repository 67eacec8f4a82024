"""The model only rewrites the question as queries. Every paper comes from a catalogue."""

import asyncio
from typing import Annotated

from studio.engine.step import Result, Step
from studio.llm.caller import CallFailed
from studio.llm.shapes import Line, Shape, at_most
from studio.log import entries as log
from studio.log.proposing import LiteratureFound
from studio.roles import briefing
from studio.roles.desk import URL
from studio.services import service
from studio.tools import scholarly
from studio.tools.literature import Survey
from studio.tools.ranking import best, fused
from studio.tools.reader import one_line

MAX_QUERIES = 3
PAPERS_KEPT = 12
_FORM = """Write up to three searches of two to five English keywords: the topic in today's terms, \
its method, and the terms that older work used.
Reply in JSON: {"searches": ["…"]}"""


class Searches(Shape):
    searches: Annotated[list[Line], at_most(MAX_QUERIES)]

    @property
    def queries(self) -> list[str]:
        queries = filter(None, (one_line(each, 200) for each in self.searches))
        return list(dict.fromkeys(queries))[:MAX_QUERIES]

    def check(self) -> None:
        if not self.queries:
            raise ValueError("it needs one or more searches")


async def survey(step: Step) -> Result:
    named = URL.findall(step.question) if "read" in step.agent.tools else []
    reading = asyncio.gather(*(step.library.read(step.where, url) for url in named))
    losses = await _survey(step) if "papers" in step.agent.tools else []
    losses += [f"Reading failed: {read.error}" for read in await reading if read.error]
    if not step.state.sources:
        losses.append("No paper could be read.")
    return Result(" ".join(losses))


async def _survey(step: Step) -> list[str]:
    if closed := [n for n in (*scholarly.SERVICES, "crossref") if not service(n).reachable]:
        _notice(step, f"Not consulted, because FORGE_OFFLINE is set: {', '.join(closed)}.")
    queries, losses = await _queries(step)
    work = Survey(step.library, step.where)
    listings = await work.search(queries)
    candidates = fused([*listings, *await work.hop(fused(listings))])
    kept = best(candidates, PAPERS_KEPT, " ".join(queries))
    await work.flag_retractions(kept)
    papers = await work.read(kept, step.agent.pages if "read" in step.agent.tools else 0)
    step.journal.write(
        LiteratureFound(
            **step.where,
            queries=queries,
            candidates=len(candidates),
            papers=papers,
            failed=work.failed,
        )
    )
    for paper in papers:
        if paper.retracted:
            _notice(step, f"“{paper.title}” is retracted, and was not used.")
    if work.unread:
        _notice(step, f"The full text could not be read of: {'; '.join(sorted(work.unread))}.")
    return [*losses, *(f"{name} failed: {error}" for name, error in sorted(work.failed.items()))]


async def _queries(step: Step) -> tuple[list[str], list[str]]:
    try:
        call = step.call("queries", _FORM, briefing.task(step))
        return (await step.caller.json(call, Searches, Searches.check)).queries, []
    except CallFailed as failure:
        briefing.fall_back(step, "queries", "the question", failure)
        return [one_line(step.question, 200)], [f"The question was searched as it is. {failure}"]


def _notice(step: Step, text: str) -> None:
    step.journal.write(log.Noticed(**step.where, text=text))

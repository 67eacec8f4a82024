"""Code makes the first searches and reads, so that even a model that calls no tool has pages."""

from collections.abc import Iterator

from studio.citations.spans import Span
from studio.engine.step import Result, Step
from studio.llm.caller import CallFailed
from studio.log import entries as log
from studio.prompts import joined, section
from studio.roles import notes
from studio.roles.desk import URL, ToolCall, usable_tools
from studio.roles.inquiry import Inquiry
from studio.roles.planner import researchers_after, whole
from studio.roles.skimming import skim
from studio.tools.excerpts import Excerpt

FALLBACK_QUOTES = 8
FALLBACK_QUOTE_WORDS = 70


async def research(step: Step) -> Result:
    if not (parts := _own_parts(step)):
        return Result()
    asked = [part.question for part in parts if part.question != step.question]
    task = joined(f"Question: {step.question}", section("Your task", asked))
    focus = " ".join([*(asked or [step.question]), *(q for part in parts for q in part.queries)])
    inquiry = Inquiry(step, task, focus)
    desk, losses = inquiry.desk, []

    for file in step.state.files:
        desk.findings.add(file.id, "")
    tools = usable_tools(step.agent)
    if "search" in step.agent.tools and "search" not in tools:
        notice = "The web was not searched, because FORGE_OFFLINE is set."
        step.journal.write(log.Noticed(**step.where, text=notice))
    opening = [call for call in _opening(step, parts) if call.tool in tools]
    await desk.carry_out("opening", opening, step.agent.pages, planned=True)

    # A model reads what the user has named, even where it shares no word with the question.
    skims = step.agent.skims and not (step.state.files or URL.search(step.question))
    if skims and await skim(step, parts, list(desk.findings.sources)):
        return Result()
    try:
        await inquiry.run()
    except CallFailed as failure:
        losses.append(f"{step.agent.name} could not finish its notes. {failure}")
    if desk.shown and not inquiry.quotes:
        await _quote_best_passages(step, desk.shown, focus)
    failures = desk.findings.web_failures
    if failures and len(failures) == desk.findings.web_searches:
        losses.append(f"Web search failed: {failures[0]}")
    elif not desk.shown:
        losses.append(f"{step.agent.name} found nothing that could be read.")
    return Result(" ".join([*losses, *_own_sources_missed(step, desk.shown)]))


def _own_sources_missed(step: Step, shown: list[Excerpt]) -> Iterator[str]:
    """An answer from other pages must not pass for one from those that the user named."""
    for url in URL.findall(step.question):
        if (call := step.state.tools.get(("read", url.partition("#")[0]))) and call.error:
            yield f"{url} from the question was not read: {call.error}"
    seen = {excerpt.source.id for excerpt in shown}
    if left := [file.title for file in step.state.files if file.id not in seen]:
        yield f"There was no room to read {', '.join(left)}. Attach fewer files."


def _own_parts(step: Step) -> list[log.Part]:
    for name in step.team.before(step.agent.name):
        if plan := step.state.plans.get(name):
            among = researchers_after(step, name)
            return plan[among.index(step.agent.name) :: len(among)]
    return [whole(step.question)]


def _opening(step: Step, parts: list[log.Part]) -> list[ToolCall]:
    queries = dict.fromkeys(query for part in parts for query in part.queries)
    # Only one, as arXiv takes a request every three seconds.
    paper_queries = [part.paper_query for part in parts if part.paper_query][:1]
    return [
        *(ToolCall(tool="read", input=url) for url in URL.findall(step.question)),
        *(ToolCall(tool="search", input=query) for query in queries),
        *(ToolCall(tool="papers", input=query) for query in paper_queries),
    ]


async def _quote_best_passages(step: Step, shown: list[Excerpt], focus: str) -> None:
    reason = "the model gave no quote that is in a source"
    step.journal.write(log.Fallback(**step.where, what="quotes", to="best passages", reason=reason))
    for excerpt in shown[:FALLBACK_QUOTES]:
        page = await step.library.page(excerpt.source.id)
        for passage in page.best(focus, FALLBACK_QUOTE_WORDS)[:1]:
            notes.keep(step, excerpt.source.id, page.text, Span(passage.start, passage.end))

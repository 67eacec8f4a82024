"""Turns the question into parts, each with its queries. A lead makes one part a researcher."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated

from studio.engine.step import Result, Step
from studio.llm.caller import CallFailed
from studio.llm.shapes import Line, Shape, at_most
from studio.log import entries as log
from studio.prompts import joined
from studio.threads import in_thread
from studio.tools.reader import one_line

MAX_PARTS = 3
MAX_PARTS_OF_A_LEAD = 6
QUERIES_A_PART = 2
_FORM = """Reply in JSON: {"parts": [{"question": "a sub-question", "queries": ["one or two web \
searches"], "paper_query": "two to five English keywords if research papers would help, else \
empty"}]}
Search in English as well when the best sources are likely to be in English."""


class PlannedPart(Shape):
    question: Line
    queries: Annotated[list[Line], at_most(QUERIES_A_PART)]
    paper_query: Line = ""


class Plan(Shape):
    parts: Annotated[list[PlannedPart], at_most(MAX_PARTS_OF_A_LEAD)]


def whole(question: str) -> log.Part:
    return log.Part(question=question, queries=[one_line(question, 200)])


async def plan(step: Step) -> Result:
    led = researchers_after(step, step.agent.name) if step.agent.role == "lead" else []
    wanted = min(len(led), MAX_PARTS_OF_A_LEAD)
    prompt = joined(
        f"Question: {step.question}",
        # Not even their titles: the queries go to strangers.
        "The user's own files will be read too." if step.state.files else "",
        f"Make exactly {wanted} parts." if wanted else "",
        f"Today is {datetime.now(UTC):%Y-%m-%d}.",
    )

    def usable(plan: Plan) -> None:
        if len(_parts(plan)) < max(wanted, 1):
            raise ValueError(f"it needs {max(wanted, 1)} or more parts with a question")

    indexing = asyncio.create_task(_index_files(step))
    try:
        parts, lost = (
            _parts(await step.caller.json(step.call("plan", _FORM, prompt), Plan, usable)),
            "",
        )
    except CallFailed as failure:
        parts = [whole(step.question)]
        lost = f"Planning failed, so the question was searched as it stands. {failure}"
        step.journal.write(
            log.Fallback(**step.where, what="a plan", to="the question", reason=str(failure))
        )
    finally:
        indexing.cancel()
    step.journal.write(log.Planned(**step.where, parts=parts[: max(wanted, MAX_PARTS)]))
    return Result(lost)


async def _index_files(step: Step) -> None:
    """A long file takes seconds, which pass unnoticed while the model plans."""
    await step.caller.under_way()
    for file in step.state.files:
        await in_thread((await step.library.page(file.id)).best, step.question)


def researchers_after(step: Step, name: str) -> list[str]:
    return [each for each in step.team.after(name) if step.team.agent(each).role == "researcher"]


def _parts(plan: Plan) -> list[log.Part]:
    return [
        log.Part(
            question=question,
            queries=[query for each in part.queries if (query := one_line(each, 200))][
                :QUERIES_A_PART
            ]
            or [question],
            paper_query=one_line(part.paper_query, 200),
        )
        for part in plan.parts
        if (question := one_line(part.question, 200))
    ]

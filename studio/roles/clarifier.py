"""Asks the person about a vague question, and offers directions from a first search."""

from typing import Annotated

from studio.engine.step import Result, Step, WaitsForPerson
from studio.llm.caller import CallFailed
from studio.llm.shapes import Line, Shape, at_most
from studio.log.entries import Hit
from studio.log.proposing import ClarificationAsked, Direction
from studio.prompts import fenced, joined, section
from studio.roles import briefing
from studio.tools.literature import Survey
from studio.tools.ranking import fused
from studio.tools.reader import one_line

MAX_QUESTIONS = 3
MAX_DIRECTIONS = 4
PAPERS_SHOWN = 10
_QUESTIONS = """If the question is exact enough to design an experiment for, ask nothing. Else ask \
up to three short questions, in its language.
Reply in JSON: {"questions": ["…"], "keywords": "two to five English keywords to find papers"}"""
_DIRECTIONS = f"""Offer two to four distinct directions that the work could take, each resting on \
some of the papers. {briefing.MANNER}
Reply in JSON: {{"directions": [{{"title": "a few words", "why": "a sentence", "papers": [1]}}]}}"""


class Doubts(Shape):
    questions: Annotated[list[Line], at_most(MAX_QUESTIONS)]
    keywords: Line = ""


class Offered(Shape):
    title: Line
    why: Line = ""
    papers: Annotated[list[int], at_most(PAPERS_SHOWN)] = []


class Offer(Shape):
    directions: Annotated[list[Offered], at_most(MAX_DIRECTIONS)]


async def clarify(step: Step) -> Result:
    if step.state.proposing.answered or not step.team.attended:
        return Result()
    if not step.state.proposing.asked:
        try:
            call = step.call("questions", _QUESTIONS, briefing.task(step))
            doubts = await step.caller.json(call, Doubts)
        except CallFailed as failure:
            briefing.fall_back(step, "a clarification", "the question", failure)
            return Result(f"The question was not checked for vagueness. {failure}")
        if not (questions := briefing.points(step, doubts.questions)[:MAX_QUESTIONS]):
            return Result()
        directions = await _directions(step, one_line(doubts.keywords or step.question, 200))
        step.journal.write(
            ClarificationAsked(**step.where, questions=questions, directions=directions)
        )
    raise WaitsForPerson(step, "clarification")


async def _directions(step: Step, keywords: str) -> list[Direction]:
    if not (papers := await _first_search(step, keywords)):
        briefing.fall_back(step, "directions", "questions alone", "no paper was found")
        return []
    shown = [fenced("source", f"{p.title}. {p.abstract[:500]}", str(n)) for n, p in papers.items()]
    prompt = joined(briefing.task(step), section("Papers", shown))
    try:
        offer = await step.caller.json(step.call("directions", _DIRECTIONS, prompt), Offer)
    except CallFailed as failure:
        briefing.fall_back(step, "directions", "questions alone", failure)
        return []
    return [
        Direction(title=title, why=briefing.plain(step, each.why), papers=grounds)
        for each in offer.directions
        if (title := briefing.plain(step, each.title))
        and (grounds := [papers[n] for n in dict.fromkeys(each.papers) if n in papers])
    ][:MAX_DIRECTIONS]


async def _first_search(step: Step, keywords: str) -> dict[int, Hit]:
    if "papers" not in step.agent.tools:
        return {}
    survey = Survey(step.library, step.where)
    found = fused(await survey.search([keywords]))[:PAPERS_SHOWN]
    await survey.flag_retractions(found)
    return dict(enumerate((each.hit for each in found if not each.hit.retracted), 1))

"""Each explorer works out one hypothesis, and the person chooses among them."""

from studio.engine.step import Result, Step, WaitsForPerson
from studio.llm.caller import CallFailed
from studio.llm.shapes import Line, Shape
from studio.log.proposing import RouteChosen, RouteProposed
from studio.prompts import joined
from studio.proposals.rules import problems_of
from studio.roles import briefing

_FORM = f"""Propose one hypothesis that a program could test offline, based on the passages. Copy \
quotes word for word: code looks each one up. {briefing.MANNER}
Reply in JSON: {{"title": "a few words", "hypothesis": "one falsifiable sentence", \
{briefing.PLAN_FORM}, "risk": "the likeliest way for it to fail", {briefing.QUOTES_FORM}}}"""


class Hypothesis(Shape):
    hypothesis: briefing.Paragraph
    plan: briefing.PlanShape

    def check(self, step: Step) -> None:
        if not briefing.plain(step, self.hypothesis):
            raise ValueError("the hypothesis is empty")


class Route(Hypothesis):
    title: Line = ""
    risk: briefing.Paragraph = ""
    quotes: briefing.Quotes = []


async def explore(step: Step) -> Result:
    literature, task = step.state.proposing.literature, briefing.task(step)
    focus = " ".join([task, *(literature.queries if literature else ())])
    call = step.call("route", _FORM, joined(await briefing.passages(step, focus), task))
    try:
        route = await step.caller.json(call, Route, lambda reply: reply.check(step))
    except CallFailed as failure:
        return Result(f"{step.agent.name} proposed no route. {failure}")
    plan, hypothesis = route.plan.tidied(step), briefing.plain(step, route.hypothesis)
    step.journal.write(
        RouteProposed(
            **step.where,
            title=briefing.plain(step, route.title) or hypothesis[:80],
            hypothesis=hypothesis,
            plan=plan,
            risk=briefing.plain(step, route.risk),
            quotes=await briefing.noted(step, route.quotes),
            problems=problems_of(plan),
        )
    )
    return Result()


async def choose(step: Step) -> Result:
    routes = step.state.proposing.routes
    if step.state.proposing.chosen or not routes:
        return Result()
    if step.team.attended and len(routes) > 1:
        raise WaitsForPerson(step, "route")
    soundest = min(routes.values(), key=lambda route: (len(route.problems), -len(route.quotes)))
    step.journal.write(RouteChosen(**step.where, route=soundest.agent, comment="", by=""))
    return Result()

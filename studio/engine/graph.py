"""Walks a team's graph: an agent starts as soon as all before it have finished."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping

from studio.engine.step import Result, Step
from studio.llm.caller import Caller
from studio.log import entries as log
from studio.log.journal import Journal
from studio.roles import (
    clarifier,
    librarian,
    panel,
    planner,
    proposer,
    researcher,
    reviewer,
    routes,
    writer,
)
from studio.teams.schema import Loop, Role
from studio.tools.library import Library

Roles = Mapping[Role, Callable[[Step], Awaitable[Result]]]
ROLES: Roles = {
    "planner": planner.plan,
    "lead": planner.plan,
    "researcher": researcher.research,
    "writer": writer.write,
    "reviewer": reviewer.review,
    "clarifier": clarifier.clarify,
    "librarian": librarian.survey,
    "explorer": routes.explore,
    "chooser": routes.choose,
    "proposer": proposer.propose,
    "router": panel.seat,
    "expert": panel.review,
    "devil": panel.review,
    "chair": panel.decide,
}


async def walk(journal: Journal, caller: Caller, roles: Roles = ROLES) -> None:
    team, library = journal.state.created.team, Library(journal)
    visits: Counter[str] = Counter()
    looped: Counter[Loop] = Counter()
    started: set[str] = set()
    done: set[str] = set()
    running: set[asyncio.Task[log.StepFinished]] = set()
    while len(done) < len(team.agents):
        for agent in team.agents:
            if agent.name not in started and done.issuperset(team.before(agent.name)):
                started.add(agent.name)
                visits[agent.name] += 1
                step = Step(f"{agent.name}.{visits[agent.name]}", agent, journal, caller, library)
                running.add(asyncio.create_task(_take(step, roles)))
        ended, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        for finished in (task.result() for task in ended):
            name = finished.agent
            done.add(name)
            loops = [
                loop for loop in team.loops if loop.source == name and looped[loop] < loop.times
            ]
            loop = loops[0] if loops and finished.send_back else None
            if loop:
                looped[loop] += 1
                started -= team.repeated_by(loop)
                done -= team.repeated_by(loop)
            for target in [loop.target] if loop else team.after(name):
                back = loop is not None
                journal.write(log.Handoff(step=finished.step, agent=name, target=target, back=back))


async def _take(step: Step, roles: Roles) -> log.StepFinished:
    if earlier := step.state.steps.get(step.id):
        return earlier
    step.journal.write(log.StepStarted(**step.where, role=step.agent.role))
    began = time.monotonic()
    result = await roles[step.agent.role](step)
    finished = log.StepFinished(
        **step.where, seconds=time.monotonic() - began, lost=result.lost, send_back=result.send_back
    )
    step.journal.write(finished)
    return finished

"""Walks a team's graph with the real engine, and a stand-in for every role."""

import asyncio
from collections.abc import Sequence
from functools import cache

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import ConfigDict

from evidence import events
from evidence.errors import Refusal
from evidence.events import Entry
from studio.engine.graph import ROLES, walk
from studio.engine.step import Result, Step
from studio.llm.caller import Caller
from studio.llm.routes import routes_for
from studio.log import entries as log
from studio.log.journal import Journal
from studio.log.state import RunState
from studio.models import Status
from studio.pages.models import DryRun
from studio.roles.desk import usable_tools
from studio.teams.schema import Team
from studio.teams.stored import Member


class _Notebook(Journal):
    def __init__(self) -> None:
        super().__init__(RunState())
        self.entries: list[Entry] = []

    def _keep(self, entry: Entry) -> None:
        self.entries.append(entry)


async def _stand_in(step: Step) -> Result:
    """Says what the agent would call, and sends work back as often as it may."""
    await asyncio.sleep(0)  # lets those who would work at the same time start too
    agent, tools = step.agent, usable_tools(step.agent)
    if offline := [tool for tool in agent.tools if tool not in tools]:
        notice = _("Not available under FORGE_OFFLINE: %s.") % ", ".join(offline)
        step.journal.write(log.Noticed(**step.where, text=notice))
    try:
        route = routes_for(agent)[0]
    except Refusal as refusal:
        return Result(str(refusal), send_back=True)
    said = _("Would call %s.") % route + (" " + _("Tools: %s.") % ", ".join(tools) if tools else "")
    if step.id == f"{agent.name}.1":
        step.journal.write(log.Posted(**step.where, text=said, quotes=[]))
    return Result(send_back=True)


class _Simulated(Entry):
    """Any entry, under a kind of its own."""

    model_config = ConfigDict(extra="allow")


@cache
def _simulated(kind: str) -> type[Entry]:
    return type(kind, (_Simulated,), {"kind": log.SIMULATED + kind, "__module__": __name__})


def simulate(team: Team, members: Sequence[Member]) -> DryRun:
    notebook = _Notebook()
    limits = {"max_cost_usd": 0, "max_seconds": settings.FORGE_RUN_SECONDS}
    notebook.write(log.RunCreated(question=team.name, team=team, **limits))
    notebook.write(log.RunStarted(resumed=False))
    asyncio.run(walk(notebook, Caller(notebook, 0), dict.fromkeys(ROLES, _stand_in)))
    status = Status.FAILED if notebook.state.losses else Status.SUCCEEDED
    notebook.write(log.RunFinished(status=status, message=""))
    with transaction.atomic():
        dry_run = DryRun.objects.create(members=members)
        for entry in notebook.entries:
            events.append(dry_run.id, _simulated(entry.kind)(**entry.model_dump()))
    return dry_run

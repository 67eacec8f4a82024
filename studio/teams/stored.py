"""Stored teams. A member names an agent, so a change to that agent reaches every team it is in."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from django.db import transaction
from django.utils.translation import gettext as _
from pydantic import ValidationError

from evidence.errors import BadInput, Conflict
from studio.teams.levels import levels, team_for
from studio.teams.models import StoredAgent, StoredTeam
from studio.teams.schema import Agent, Team


class Member(TypedDict):
    name: str
    agent: str  # a stored agent's name, or LEVEL/NAME for a built-in one
    after: list[str]
    back_to: str
    times: int


def built_in_agents() -> dict[str, Agent]:
    """Each once, although levels share some and a level may hold copies."""
    found: dict[str, Agent] = {}
    for level in levels():
        for agent in team_for(level).agents:
            if not _key_of(agent, found):
                found[f"{level}/{agent.name}"] = agent
    return found


def _key_of(agent: Agent, known: Mapping[str, Agent]) -> str:
    alike = (
        k for k, each in known.items() if each.model_copy(update={"name": agent.name}) == agent
    )
    return next(alike, "")


def stored_agents() -> dict[str, Agent]:
    return {row.name: Agent(**row.definition) for row in StoredAgent.objects.order_by("name")}


def all_agents() -> dict[str, Agent]:
    return stored_agents() | built_in_agents()


def members_of_level(level: str) -> list[Member]:
    team, known = team_for(level), built_in_agents()
    loops = {loop.source: loop for loop in team.loops}
    return [
        Member(
            name=agent.name,
            agent=_key_of(agent, known),
            after=team.before(agent.name),
            back_to=loops[agent.name].target if agent.name in loops else "",
            times=loops[agent.name].times if agent.name in loops else 1,
        )
        for agent in team.agents
    ]


def reason(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ")


def assembled(name: str, members: Sequence[Member], agents: Mapping[str, Agent]) -> Team:
    """Refuses a team that cannot run."""
    if missing := {member["agent"] for member in members} - set(agents):
        raise BadInput(_("There is no agent called %s.") % min(missing))
    document = {
        "name": name,
        "agents": [agents[m["agent"]].model_dump() | {"name": m["name"]} for m in members],
        "edges": [{"source": s, "target": m["name"]} for m in members for s in m["after"]],
        "loops": [
            {"source": m["name"], "target": m["back_to"], "times": m["times"]}
            for m in members
            if m["back_to"]
        ],
    }
    try:
        return Team.model_validate(document)
    except ValidationError as error:
        raise BadInput(_("This team cannot run: %s.") % reason(error)) from None


def named(name: str) -> Team:
    """A level, or a stored team."""
    wanted = name.strip().lower()
    if wanted in levels():
        return team_for(wanted)
    stored = dict(StoredTeam.objects.order_by("name").values_list("name", "members"))
    if wanted not in stored:
        known = ", ".join([*levels(), *stored])
        raise BadInput(f"level: there is no level or team {name!r}. Use {known}.")
    return assembled(wanted, stored[wanted], all_agents())


def teams_with(agent: str) -> list[StoredTeam]:
    teams = StoredTeam.objects.order_by("name")
    return [team for team in teams if any(member["agent"] == agent for member in team.members)]


@transaction.atomic
def save_agent(agent: Agent) -> None:
    agents = all_agents() | {agent.name: agent}
    for team in teams_with(agent.name):
        try:
            assembled(team.name, team.members, agents)
        except BadInput as refusal:
            raise Conflict(f"{team.name}: {refusal}") from None
    definition = agent.model_dump(mode="json")
    StoredAgent.objects.update_or_create(name=agent.name, defaults={"definition": definition})


@transaction.atomic
def delete_agent(name: str) -> None:
    if using := teams_with(name):
        names = ", ".join(team.name for team in using)
        raise Conflict(_("Take this agent out of these teams first: %s.") % names)
    StoredAgent.objects.filter(name=name).delete()

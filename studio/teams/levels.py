from functools import cache
from pathlib import Path
from typing import Any

import yaml

from evidence.errors import BadInput
from studio.teams.schema import Team

DEFAULT_LEVEL = "verified"


@cache
def levels() -> dict[str, Any]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def team_for(level: str) -> Team:
    name = level.strip().lower()
    if name not in levels():
        raise BadInput(f"level: there is no level {level!r}. Use {', '.join(levels())}.")
    return Team(name=name, **levels()[name])


def without_search(team: Team) -> Team:
    agents = tuple(
        agent.model_copy(update={"tools": tuple(t for t in agent.tools if t in ("read", "ask"))})
        for agent in team.agents
    )
    return team.model_copy(update={"agents": agents})


def unattended(team: Team) -> Team:
    return team.model_copy(update={"attended": False})

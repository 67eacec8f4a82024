from dataclasses import dataclass, replace
from typing import Literal

from studio.llm.caller import Call, Caller, Where
from studio.log.entries import RunWaiting
from studio.log.journal import Journal
from studio.log.state import RunState
from studio.teams.schema import Agent, Team
from studio.tools.library import Library


@dataclass(frozen=True)
class Step:
    """One visit of one agent, and all that its role may use.

    A role reads the run's state and adds to its log. It must be safe to run again from its start:
    finished model and tool calls then come back from the log.
    """

    id: str
    agent: Agent
    journal: Journal
    caller: Caller
    library: Library

    @property
    def state(self) -> RunState:
        return self.journal.state

    @property
    def team(self) -> Team:
        return self.state.created.team

    @property
    def question(self) -> str:
        return self.state.created.question

    @property
    def where(self) -> Where:
        return {"step": self.id, "agent": self.agent.name}

    def call(self, name: str, form: str, prompt: str) -> Call:
        """`name` tells this call from the step's others; `form` says how to reply."""
        return Call(
            f"{self.id}/{name}", self.id, self.agent, f"{self.agent.prompt}\n{form}", prompt
        )

    def inner(self, name: str, agent: Agent) -> "Step":
        return replace(self, id=f"{self.id}/{name}", agent=agent)


@dataclass(frozen=True)
class Result:
    lost: str = ""
    send_back: bool = False


class WaitsForPerson(Exception):
    """Sets the run aside. Once there is a reply, the step is taken again from its start."""

    def __init__(self, step: Step, wants: Literal["clarification", "route"]) -> None:
        self.entry = RunWaiting(**step.where, wants=wants)

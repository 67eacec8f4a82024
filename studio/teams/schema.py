"""A team is data: agents, and a graph of handoffs between them."""

from graphlib import CycleError, TopologicalSorter
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

AnswerRole = Literal["planner", "lead", "researcher", "writer", "reviewer"]
ProposalRole = Literal[
    "clarifier",
    "librarian",
    "explorer",
    "chooser",
    "proposer",
    "router",
    "expert",
    "devil",
    "chair",
]
Role = Literal[AnswerRole, ProposalRole]
Effort = Literal["low", "medium", "high"]
Tool = Literal["search", "papers", "read", "ask"]

_USABLE_TOOLS = {
    "researcher": {"search", "papers", "read", "ask"},
    "writer": {"ask"},
    "clarifier": {"papers"},
    "librarian": {"papers", "read"},
}
_COMES_AFTER = {
    "writer": "researcher",
    "reviewer": "writer",
    "explorer": "librarian",
    "chooser": "explorer",
    "proposer": "chooser",
    "router": "proposer",
    "expert": "router",
    "devil": "router",
    "chair": "router",
}


class _Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Agent(_Data):
    name: str = Field(pattern=r"^[a-z][a-z0-9-]{0,39}$")
    role: Role
    prompt: str
    model: str = "fast"  # `fast`, `strong` or `provider:model`
    effort: Effort = "low"
    tools: tuple[Tool, ...] = ()
    max_tokens: int = Field(4000, ge=256, le=64_000)  # of a reply, thinking included
    source_tokens: int = Field(4000, ge=200, le=50_000)  # of passages or quotes in a prompt
    rounds: int = Field(3, ge=1, le=10)
    pages: int = Field(10, ge=1, le=30)  # to open in the first round
    skims: bool = False  # a researcher calls no model if the first pages bear on every part

    @model_validator(mode="after")
    def _fits_its_role(self) -> Self:
        if self.role == "reviewer" and self.effort == "low":
            raise ValueError(f"{self.name}: a reviewer at low effort passes flawed drafts")
        if unusable := set(self.tools) - _USABLE_TOOLS.get(self.role, set()):
            raise ValueError(f"{self.name}: a {self.role} cannot use {', '.join(sorted(unusable))}")
        return self


class Edge(_Data):
    source: str
    target: str


class Loop(Edge):
    """`source` may send the work back to `target`, at most so many times."""

    times: int = Field(ge=1, le=5)


class Team(_Data):
    name: str
    agents: tuple[Agent, ...] = Field(max_length=30)
    edges: tuple[Edge, ...]
    loops: tuple[Loop, ...] = ()
    attended: bool = True  # if not, it never waits for a person

    def agent(self, name: str) -> Agent:
        return next(agent for agent in self.agents if agent.name == name)

    def before(self, name: str) -> list[str]:
        return [edge.source for edge in self.edges if edge.target == name]

    def after(self, name: str) -> list[str]:
        return [edge.target for edge in self.edges if edge.source == name]

    def upstream(self, name: str) -> set[str]:
        found: set[str] = set()
        waiting = {name}
        while waiting:
            waiting = {source for each in waiting for source in self.before(each)} - found
            found |= waiting
        return found

    def repeated_by(self, loop: Loop) -> set[str]:
        between = {
            name for name in self.upstream(loop.source) if loop.target in self.upstream(name)
        }
        return {loop.target, loop.source, *between}

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        names = [agent.name for agent in self.agents]
        if len(set(names)) < len(names):
            raise ValueError("two agents have the same name")
        for edge in (*self.edges, *self.loops):
            if unknown := {edge.source, edge.target} - set(names):
                raise ValueError(f"there is no agent called {min(unknown)}")
        try:
            TopologicalSorter({name: self.before(name) for name in names}).prepare()
        except CycleError as error:
            circle = " → ".join(error.args[1])
            raise ValueError(f"{circle} would never end; use a loop, which is bounded") from None
        if sum(agent.role in ("writer", "proposer") for agent in self.agents) != 1:
            raise ValueError("a team needs exactly one writer, or one proposer")
        for agent in self.agents:
            earlier = {self.agent(name).role for name in self.upstream(agent.name)}
            if (needed := _COMES_AFTER.get(agent.role)) and needed not in earlier:
                raise ValueError(f"{agent.name} must come after a {needed}")
        for loop in self.loops:
            self._check(loop)
        return self

    def _check(self, loop: Loop) -> None:
        if loop.target not in self.upstream(loop.source):
            raise ValueError(f"{loop.source} can send work back only to an agent before it")
        inside = self.repeated_by(loop)
        for name in inside - {loop.source}:
            if outside := set(self.after(name)) - inside:
                raise ValueError(f"{min(outside)} would get work from {name} that may be redone")

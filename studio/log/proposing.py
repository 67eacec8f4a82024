"""The entries that lead from a question to a proposal, and their part of the fold."""

from dataclasses import dataclass, field
from typing import Literal

from evidence.events import Entry
from studio.log.entries import Hit, Outcome, Value

Decision = Literal["accept", "revise", "reject"]


class Direction(Value):
    title: str
    why: str
    papers: list[Hit]  # from the first search, and never empty


class Paper(Hit):
    id: str  # P1 ranks first
    found_by: list[str]  # services, `references` and `citers`
    classic: bool = False  # owes its place to its citations
    source: str = ""  # the snapshot that was read, if any
    full_text: bool = False


class Plan(Value):
    data: str
    baseline: str
    metric: str
    success_condition: str

    @property
    def lines(self) -> list[str]:
        return [f"{name.replace('_', ' ').capitalize()}: {text}" for name, text in self if text]


class ClarificationAsked(Outcome, kind="clarification.asked"):
    questions: list[str]
    directions: list[Direction]


class ClarificationAnswered(Outcome, kind="clarification.answered"):
    answers: list[str]  # one for each question; all empty if skipped
    direction: int | None  # from 1
    by: str  # empty if the run is unattended

    @property
    def skipped(self) -> bool:
        return self.direction is None and not any(self.answers)


class LiteratureFound(Outcome, kind="literature.found"):
    queries: list[str]
    candidates: int  # after merging
    papers: list[Paper]
    failed: dict[str, str]  # by service


class RouteProposed(Outcome, kind="route.proposed"):
    """A route goes by the name of its `agent`."""

    title: str
    hypothesis: str
    plan: Plan
    risk: str
    quotes: list[str]
    problems: list[str]  # the rules that the plan breaks


class RouteChosen(Outcome, kind="route.chosen"):
    route: str
    comment: str
    by: str  # empty if code chose


class Proposed(Outcome, kind="proposal.written"):
    """Its rationale is the `draft.written` of the same step."""

    hypothesis: str
    objective: str
    plan: Plan
    problems: list[str]
    repository: str
    run_argv: list[str]
    metric_artifact_path: str
    metric_json_pointer: str
    allowed_change_paths: list[str]


class PanelRouted(Outcome, kind="panel.routed"):
    experts: dict[str, str]  # each with the reason for its seat
    fallback: bool


class Card(Outcome, kind="expert.reviewed"):
    score: int  # from 1 to 10
    summary: str
    strengths: list[str]
    concerns: list[str]
    quotes: list[str]
    second_round: bool


class PanelDisagreed(Outcome, kind="panel.disagreed"):
    spread: int
    threshold: int


class PanelDecided(Outcome, kind="panel.decided"):
    decision: Decision
    summary: str
    changes: list[str]


@dataclass
class Round:
    """One version of the proposal, and what the panel made of it."""

    proposal: Proposed
    panel: PanelRouted | None = None
    cards: dict[str, Card] = field(default_factory=dict)  # by expert
    disagreement: PanelDisagreed | None = None
    rebuttal: Card | None = None  # the devil's second round
    decided: PanelDecided | None = None


@dataclass
class Proposing:
    asked: ClarificationAsked | None = None
    answered: ClarificationAnswered | None = None
    literature: LiteratureFound | None = None
    routes: dict[str, RouteProposed] = field(default_factory=dict)
    chosen: RouteChosen | None = None
    rounds: list[Round] = field(default_factory=list)

    @property
    def papers(self) -> list[Paper]:
        return self.literature.papers if self.literature else []

    def apply(self, entry: Entry) -> None:
        match entry:
            case ClarificationAsked():
                self.asked = entry
            case ClarificationAnswered():
                self.answered = entry
            case LiteratureFound():
                self.literature = entry
            case RouteProposed():
                self.routes = dict(sorted({**self.routes, entry.agent: entry}.items()))
            case RouteChosen():
                self.chosen = entry
            case Proposed():
                earlier = [each for each in self.rounds if each.proposal.step != entry.step]
                self.rounds = [*earlier, Round(entry)]
            case PanelRouted():
                self.rounds[-1].panel = entry
            case Card(second_round=True):
                self.rounds[-1].rebuttal = entry
            case Card():
                self.rounds[-1].cards[entry.agent] = entry
            case PanelDisagreed():
                self.rounds[-1].disagreement = entry
            case PanelDecided():
                self.rounds[-1].decided = entry

"""The fold over a run's log. The engine, resumption and every view share it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import TextField
from django.db.models.functions import Cast

from evidence import events
from evidence.events import Entry
from studio.log import entries as log
from studio.log.proposing import ClarificationAnswered, Proposing, RouteChosen


@dataclass
class Spending:
    known_usd: float = 0.0
    # For calls whose cost is unknown, the most that they can have cost.
    assumed_usd: float = 0.0
    unknown_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    open_calls: dict[str, float] = field(default_factory=dict)

    @property
    def cost_usd(self) -> float | None:
        return None if self.unknown_calls else round(self.known_usd, 8)

    @property
    def committed_usd(self) -> float:
        return self.known_usd + self.assumed_usd + sum(self.open_calls.values())

    def apply(self, call: log.ModelStarted | log.ModelFinished) -> None:
        if isinstance(call, log.ModelStarted):
            self.open_calls[call.key] = call.reserved_usd
        else:
            self.settle(call.key, call.cost_usd)
            self.input_tokens += call.input_tokens or 0
            self.output_tokens += call.output_tokens or 0

    def settle(self, key: str, cost_usd: float | None) -> None:
        reserved = self.open_calls.pop(key)
        if cost_usd is None:
            self.assumed_usd += reserved
            self.unknown_calls += 1
        else:
            self.known_usd += cost_usd

    def abandon_open_calls(self) -> None:
        for key in list(self.open_calls):
            self.settle(key, None)


@dataclass
class RunState:
    created: log.RunCreated = field(init=False)
    finished: log.RunFinished | None = None
    forked: log.RunForked | None = None
    waiting: log.RunWaiting | None = None
    working: bool = False  # started, and not set aside for a person since
    proposing: Proposing = field(default_factory=Proposing)
    # Since work was last finished. Only a run that gets nowhere may be what kills its workers.
    resumptions: int = 0
    worked_seconds: float = 0.0
    latest: datetime | None = None
    spending: Spending = field(default_factory=Spending)
    steps: dict[str, log.StepFinished] = field(default_factory=dict)
    replies: dict[str, log.ModelFinished] = field(default_factory=dict)
    tools: dict[tuple[str, str], log.ToolFinished] = field(default_factory=dict)
    sources: dict[str, log.SourceRead] = field(default_factory=dict)
    quotes: dict[str, log.QuoteNoted] = field(default_factory=dict)
    plans: dict[str, list[log.Part]] = field(default_factory=dict)
    board: list[log.Posted] = field(default_factory=list)
    drafts: list[log.Drafted] = field(default_factory=list)
    judgements: dict[str, log.Judgement] = field(default_factory=dict)
    judged: set[tuple[str, str]] = field(default_factory=set)  # reviewer and sentence
    notices: list[str] = field(default_factory=list)
    outcomes: dict[str, list[log.Outcome]] = field(default_factory=dict)  # by step

    @property
    def status(self) -> str:
        if self.finished:
            return self.finished.status
        return "WAITING_INPUT" if self.waiting else "RUNNING" if self.working else "QUEUED"

    @property
    def files(self) -> list[log.SourceRead]:
        return [source for source in self.sources.values() if source.form == "file"]

    @property
    def losses(self) -> list[str]:
        return list(dict.fromkeys(step.lost for step in self.steps.values() if step.lost))

    @property
    def pages_read(self) -> int:
        """Those that gave a quote of their own: not a log-in wall, a mirror, or one never shown."""
        first_holder: dict[str, str] = {}
        for quote in self.quotes.values():
            if self.sources[quote.source].form != "abstract":
                first_holder.setdefault(" ".join(quote.text.split()), quote.source)
        return len(set(first_holder.values()))

    def repeats(self, entry: Entry) -> bool:
        return isinstance(entry, log.Outcome) and entry in self.outcomes.get(entry.step, ())

    def advance(self, entry: Entry, at: datetime) -> None:
        # The time before a start was spent in a queue, or dead.
        if self.latest and self.working and not isinstance(entry, log.RunStarted):
            self.worked_seconds += (at - self.latest).total_seconds()
        self.latest = at
        self.apply(entry)

    def apply(self, entry: Entry) -> None:
        if isinstance(entry, log.Outcome):
            self.outcomes.setdefault(entry.step, []).append(entry)
        self.proposing.apply(entry)
        match entry:
            case log.RunCreated():
                self.created = entry
            case log.RunStarted():
                self.working = True
                self.resumptions += entry.resumed and not entry.outage
                self.spending.abandon_open_calls()
            case log.RunForked():
                self.forked = entry
            case log.RunWaiting():
                self.waiting, self.working = entry, False
                self.spending.abandon_open_calls()
            case ClarificationAnswered() | RouteChosen():
                self.waiting = None
            case log.RunFinished():
                self.finished, self.waiting = entry, None
                self.spending.abandon_open_calls()
            case log.StepFinished():
                self.steps[entry.step], self.resumptions = entry, 0
            case log.ModelStarted():
                self.spending.apply(entry)
            case log.ModelFinished():
                self.spending.apply(entry)
                if not entry.error:
                    self.replies[entry.key], self.resumptions = entry, 0
            case log.ToolFinished():
                self.tools[entry.tool, entry.input] = entry
            case log.SourceRead():
                self.sources[entry.id] = entry
            case log.QuoteNoted():
                self.quotes[entry.id] = entry
            case log.Planned():
                self.plans[entry.agent] = entry.parts
            case log.Posted():
                self.board.append(entry)
            case log.Drafted():
                self.drafts.append(entry)
            case log.Reviewed():
                for text, judgement in entry.judgements.items():
                    self.judged.add((entry.agent, text))
                    # Of several reviewers, the one who objects prevails.
                    if text not in self.judgements or not judgement.supported:
                        self.judgements[text] = judgement
            case log.Noticed():
                self.notices.append(entry.text)


def logged(run_id: UUID, after: int = 0) -> Iterator[tuple[str, Entry | None, datetime]]:
    """Each event's kind, entry and time. There is no entry for a kind from a newer version."""
    rows = events.after(run_id, after).values_list("kind", Cast("data", TextField()), "at")
    for kind, data, at in rows:
        shape = log.KINDS.get(kind.removeprefix(log.SIMULATED))
        yield kind, shape.model_validate_json(data) if shape else None, at


def state_of(run_id: UUID) -> RunState:
    state = RunState()
    for kind, entry, at in logged(run_id):
        if entry and kind == entry.kind:
            state.advance(entry, at)
    return state

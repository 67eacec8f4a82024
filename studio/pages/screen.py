"""What a run's page shows: the engine's fold over the log, with each agent's share beside it."""

import threading
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from django.utils.translation import gettext as _

from evidence.events import Entry
from evidence.moments import Moment
from studio.log import entries as log
from studio.log.state import RunState, Spending, logged

RUNS_KEPT = 8


@dataclass
class Span:
    kind: str  # step, model or tool
    start: float
    end: float | None = None
    failed: bool = False


@dataclass
class Work:
    """One agent's part in the run."""

    visits: int = 0
    calls: int = 0
    counted: int = 0  # calls whose tokens were reported
    seconds: float = 0.0
    model: str = ""
    lost: bool = False
    spending: Spending = field(default_factory=Spending)
    spans: list[Span] = field(default_factory=list)
    open: dict[tuple[str, ...], Span] = field(default_factory=dict)

    @property
    def answered(self) -> int:
        return self.calls - len(self.spending.open_calls)

    @property
    def tokens(self) -> str:
        pair = (self.spending.input_tokens, self.spending.output_tokens)
        return _as_far_as_known("{:,} / {:,}".format(*pair), [self]) if self.answered else "—"

    def begin(self, now: float, *key: str) -> None:
        self.open[key] = Span(key[0], now)
        self.spans.append(self.open[key])

    def end(self, now: float, failed: bool, *key: str) -> None:
        if span := self.open.pop(key, None):
            span.end, span.failed = now, failed

    def interrupt(self, now: float) -> None:
        self.spending.abandon_open_calls()
        for key in list(self.open):
            self.end(now, False, *key)


def _as_far_as_known(tokens: str, works: Collection[Work]) -> str:
    counted = sum(work.counted for work in works)
    if counted == sum(work.answered for work in works):
        return tokens
    return f"≥ {tokens}" if counted else _("unknown")


def total_tokens(works: Collection[Work]) -> str:
    total = sum(work.spending.input_tokens + work.spending.output_tokens for work in works)
    return _as_far_as_known(f"{total:,}", works)


@dataclass
class Screen:
    state: RunState = field(default_factory=RunState)
    number: int = 0
    simulated: bool = False
    agents: dict[str, Work] = field(default_factory=dict)
    handoffs: Counter[tuple[str, str]] = field(default_factory=Counter)
    talk: list[log.Posted | log.Asked | log.Answered] = field(default_factory=list)
    writing: str = ""  # the writer's reply so far, until it is a draft

    @property
    def now(self) -> float:
        """Working time. A simulation takes none, so its clock counts events."""
        return self.number if self.simulated else self.state.worked_seconds

    @property
    def tokens(self) -> str:
        return total_tokens(self.agents.values())

    def advance(self, entry: Entry | None, at: datetime) -> None:
        self.number += 1
        if entry is None:
            return
        self.state.advance(entry, at)
        if isinstance(entry, log.StepEntry):
            if entry.agent not in self.agents:
                self.agents[entry.agent] = Work()
            self._credit(self.agents[entry.agent], entry)
        if isinstance(entry, log.RunStarted | log.RunWaiting | log.RunFinished):
            self.writing = ""
            for work in self.agents.values():
                work.interrupt(self.now)

    def _credit(self, work: Work, entry: log.StepEntry) -> None:
        match entry:
            case log.ToolStarted():
                work.begin(self.now, "tool", entry.tool, entry.input)
            case log.ToolFinished():
                work.end(self.now, bool(entry.error), "tool", entry.tool, entry.input)
            case log.ModelStarted():
                work.begin(self.now, "model", entry.key)
                work.calls, work.model = work.calls + 1, entry.model
                work.spending.apply(entry)
            case log.ModelFinished():
                work.end(self.now, bool(entry.error), "model", entry.key)
                work.counted += entry.output_tokens is not None
                work.spending.apply(entry)
            case log.ModelWrote():
                self.writing = self.writing[: entry.offset] + entry.text
            case log.StepStarted():
                work.begin(self.now, "step", entry.step)
                work.visits += 1
            case log.StepFinished():
                work.end(self.now, bool(entry.lost), "step", entry.step)
                work.seconds += entry.seconds
                work.lost |= bool(entry.lost)
            case log.Handoff():
                self.handoffs[entry.agent, entry.target] += 1
            case log.Posted() | log.Asked() | log.Answered():
                self.talk.append(entry)
            case log.Drafted():
                self.writing = ""


class _Reader:
    """A log only grows, so what has been read and folded once need not be again."""

    def __init__(self, run_id: UUID) -> None:
        self.lock = threading.Lock()
        self._run_id, self._simulated = run_id, False
        self._entries: list[tuple[Entry | None, datetime]] = []
        self._screens: dict[bool, Screen] = {}  # one that follows the end, and one for replay

    def screen(self, moment: Moment) -> Screen:
        self._read_on()
        screen = self._screens.get(moment.at is None)
        if screen is None or screen.number > moment.number:
            screen = self._screens[moment.at is None] = Screen(simulated=self._simulated)
        for entry, at in self._entries[screen.number : moment.number]:
            screen.advance(entry, at)
        return screen

    def _read_on(self) -> None:
        for kind, entry, at in logged(self._run_id, len(self._entries)):
            self._simulated = kind.startswith(log.SIMULATED)
            if type(entry) is log.ModelStarted:  # Prompts are most of a log, and are not drawn.
                entry = entry.model_copy(update={"system": "", "prompt": ""})
            self._entries.append((entry, at))


_reader = lru_cache(RUNS_KEPT)(_Reader)


@contextmanager
def screen_at(moment: Moment) -> Iterator[Screen]:
    """The screen is shared with later requests, so use it inside the block only."""
    reader = _reader(moment.run_id)
    with reader.lock:
        yield reader.screen(moment)

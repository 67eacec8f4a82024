"""What a Studio run's log can hold. A `step` is one visit of one agent, such as `writer.2`."""

from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from evidence.events import Entry
from studio.teams.schema import Team

KINDS: dict[str, type[Entry]] = {}
# Starts the kind of each event of a dry run, so that no query for real work can match one.
SIMULATED = "simulated."


class RunEntry(Entry):
    def __init_subclass__(cls, kind: str = "", **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if kind:
            cls.kind, KINDS[kind] = kind, cls


class StepEntry(RunEntry):
    step: str
    agent: str


class Outcome(StepEntry):
    """Logged only once, although a resumed step goes over its finished work again."""


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Part(Value):
    question: str
    queries: list[str]
    paper_query: str = ""


class Hit(Value):
    """A search result. A paper's comes with its abstract and what a reference needs."""

    url: str
    title: str
    abstract: str = ""
    authors: list[str] = []
    year: int | None = None
    doi: str = ""
    full_text_url: str = ""
    arxiv_id: str = ""
    openalex_id: str = ""
    citations: int | None = None
    retracted: bool | None = None  # None if Crossref has not been asked, or does not know it
    code_urls: list[str] = []


class Sentence(Value):
    """A sentence of a draft, with what code holds against it."""

    start: int
    end: int
    text: str
    quotes: list[str]
    objections: list[str]
    firm: bool  # a reviewer may overrule an objection to wording, but no other


class Judgement(Value):
    supported: bool | None
    reason: str


class RunCreated(RunEntry, kind="run.created"):
    question: str
    team: Team
    max_cost_usd: float
    max_seconds: float


class RunStarted(RunEntry, kind="run.started"):
    resumed: bool
    outage: str = ""  # the fault in the database or the store that it has waited out


class RunForked(RunEntry, kind="run.forked"):
    parent: UUID
    at: str  # the step
    instruction: str
    reused: list[str]  # steps, whose entries follow


class RunWaiting(StepEntry, kind="run.waiting"):
    wants: Literal["clarification", "route"]


class RunFinished(RunEntry, kind="run.finished"):
    status: str
    message: str  # why it stopped early, if it did


class StepStarted(Outcome, kind="step.started"):
    role: str


class StepFinished(StepEntry, kind="step.finished"):
    seconds: float
    lost: str  # what went missing; any such step makes the run DEGRADED
    send_back: bool


class Handoff(Outcome, kind="handoff"):
    target: str
    back: bool


class ModelStarted(StepEntry, kind="model.started"):
    key: str
    provider: str
    model: str
    effort: str | None
    max_tokens: int
    system: str
    prompt: str
    reserved_usd: float  # the most that it can cost


class ModelWrote(StepEntry, kind="model.wrote"):
    """A writer's reply as it arrives: `text` replaces all from `offset` on."""

    offset: int
    text: str


class ModelFinished(StepEntry, kind="model.finished"):
    key: str
    provider: str
    model: str
    seconds: float
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    text: str
    cut_short: bool
    error: str


class Retry(StepEntry, kind="retry"):
    what: str
    reason: str


class Fallback(Outcome, kind="fallback"):
    what: str
    to: str
    reason: str


class ToolStarted(StepEntry, kind="tool.started"):
    tool: str
    input: str


class ToolFinished(StepEntry, kind="tool.finished"):
    tool: str
    input: str
    seconds: float
    error: str = ""  # a search that found nothing has no error
    timed_out: bool = False
    hits: list[Hit] = []
    source: str = ""


class ToolRefused(Outcome, kind="tool.refused"):
    tool: str
    input: str
    reason: str


class SourceRead(RunEntry, kind="source.read"):
    id: str
    form: Literal["page", "file", "abstract"]
    sha256: str  # of the snapshot: the text, in UTF-8, that quotes point into
    url: str
    title: str
    authors: list[str]
    year: int | None
    doi: str = ""
    full_text_url: str = ""


class Planned(Outcome, kind="plan.made"):
    parts: list[Part]


class QuoteNoted(StepEntry, kind="quote.noted"):
    id: str
    source: str
    start: int
    end: int
    text: str


class QuoteRefused(Outcome, kind="quote.refused"):
    text: str
    reason: str


class Posted(Outcome, kind="board.posted"):
    text: str
    quotes: list[str]


class Asked(Outcome, kind="question.asked"):
    teammate: str
    question: str


class Answered(Outcome, kind="question.answered"):
    asker: str
    question: str
    answer: str


class Drafted(Outcome, kind="draft.written"):
    text: str
    sentences: list[Sentence]


class Reviewed(Outcome, kind="draft.reviewed"):
    judgements: dict[str, Judgement]  # by the sentence's text


class Noticed(Outcome, kind="notice"):
    text: str

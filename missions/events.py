"""What a mission's log holds."""

from uuid import UUID

from evidence.events import Entry


class StatusChanged(Entry):
    kind = "mission.status"
    status: str
    verdict: str | None = None
    message: str = ""


class AttemptChanged(Entry):
    kind = "attempt.status"
    attempt_id: UUID
    task_type: str
    status: str
    lease_epoch: int
    detail: str = ""


class RunPhase(Entry):
    kind = "run.phase"
    repeat: int  # from 1
    phase: str


class RunOutput(Entry):
    """A live excerpt. The whole log is in the bundle."""

    kind = "run.output"
    repeat: int
    stream: str
    text: str
    skipped: bool  # whether text before this was passed over


class RunEnded(Entry):
    kind = "run.ended"
    repeat: int
    exit_code: int | None
    stopped_by: str | None
    seconds: float


class EngineAnswered(Entry):
    kind = "engine.answered"
    author: str
    cost_usd: float | None


class ApprovalChanged(Entry):
    kind = "approval.status"
    approval_id: UUID
    status: str
    action_hash: str

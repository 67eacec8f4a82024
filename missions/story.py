"""A mission as its log tells it. The live page folds the whole log, and a replay a prefix."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from evidence.models import Event
from missions.models import ENDED, Status


@dataclass
class Chapter:
    """An attempt or an approval."""

    row_id: str
    is_approval: bool
    began: datetime
    status: str = ""
    detail: str = ""
    ended: datetime | None = None
    runs: list[int] = field(default_factory=list)  # the repeats that ended in it

    @property
    def seconds(self) -> float | None:
        return (self.ended - self.began).total_seconds() if self.ended else None


@dataclass
class Story:
    status: str = Status.READY
    verdict: str = ""
    message: str = ""
    since: datetime | None = None  # when the status last changed
    chapters: dict[str, Chapter] = field(default_factory=dict)
    attempt: Chapter | None = None  # the latest

    @property
    def standing(self) -> str:
        return self.verdict or self.status

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    def _chapter(self, event: Event, key: str) -> Chapter:
        row_id, status = event.data[key], event.data["status"]
        chapter = self.chapters.setdefault(row_id, Chapter(row_id, key == "approval_id", event.at))
        chapter.status, chapter.detail = status, event.data.get("detail", "")
        chapter.ended = None if status in ("PENDING", "RUNNING") else event.at
        return chapter

    def apply(self, event: Event) -> None:
        match event.kind:
            case "mission.status":
                self.status, self.message = event.data["status"], event.data["message"]
                self.verdict, self.since = event.data["verdict"] or "", event.at
            case "attempt.status":
                self.attempt = self._chapter(event, "attempt_id")
            case "approval.status":
                self._chapter(event, "approval_id")
            case "run.ended" if self.attempt and event.data["stopped_by"] != "lost":
                self.attempt.runs.append(event.data["repeat"])


KINDS = ("mission.status", "attempt.status", "approval.status", "run.ended")


def fold(events: Iterable[Event]) -> Story:
    story = Story()
    for event in events:
        story.apply(event)
    return story

"""The point in a run's log that a page shows: its end, or `?at=N` in a replay."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest

from evidence import events
from evidence.models import Event, Log


@dataclass(frozen=True)
class Moment:
    run_id: UUID
    last: int
    at: int | None  # None at the end

    @classmethod
    def of(cls, request: HttpRequest, run_id: UUID) -> "Moment":
        """Call it before reading the run's rows: then the socket brings whatever they lack."""
        last = Log.objects.filter(pk=run_id).values_list("last_number", flat=True).first() or 0
        asked = request.GET.get("at", "")[:10]
        at = max(1, int(asked)) if asked.isdecimal() else last
        return cls(run_id, last, at if at < last else None)

    @property
    def number(self) -> int:
        return self.at or self.last

    @property
    def events(self) -> QuerySet[Event]:
        return events.after(self.run_id).filter(number__lte=self.number)

from django.db import models
from django.utils import timezone


class Log(models.Model):
    """The counter of one mission's or Studio run's events; it has that run's id."""

    id = models.UUIDField(primary_key=True)
    last_number = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return str(self.id)


class Event(models.Model):
    log = models.ForeignKey(Log, models.PROTECT, related_name="events", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=64)
    data = models.JSONField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["log", "number"], name="one_event_a_number")]

    def __str__(self) -> str:
        return f"{self.log_id} #{self.number} {self.kind}"

    def as_json(self) -> dict[str, object]:
        at = self.at.isoformat()
        return {"number": self.number, "kind": self.kind, "at": at, "data": self.data}

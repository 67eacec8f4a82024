from collections.abc import Iterator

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


class Installation(models.Model):
    """One row. Every host checks its signing key and its store against it."""

    public_key = models.CharField(max_length=64)
    marker_sha256 = models.CharField(max_length=64)  # a blob that only the right store holds

    def __str__(self) -> str:
        return self.public_key

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        return iter(cls.objects.values_list("marker_sha256", flat=True))


class DeadLetter(models.Model):
    """Work that Forge gave up through faults of its own, until a person has dealt with it."""

    class Kind(models.TextChoices):
        MISSION = "mission"
        RUN = "run"
        DELIVERY = "delivery"

    kind = models.CharField(max_length=16, choices=Kind)
    subject_id = models.CharField(max_length=40, unique=True)
    title = models.TextField()
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.title

    @classmethod
    def post(cls, kind: Kind, subject_id: object, title: str, reason: str) -> None:
        facts = {"kind": kind, "title": title[:200], "reason": reason}
        cls.objects.update_or_create(subject_id=str(subject_id), defaults=facts)

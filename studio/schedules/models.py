import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone


class Schedule(models.Model):
    """Asks a question, or runs a mission's frozen spec again."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    question = models.TextField(blank=True)
    level = models.CharField(max_length=64, blank=True)
    mission = models.ForeignKey("missions.Mission", models.PROTECT, null=True, related_name="+")
    cron = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64)
    next_at = models.DateTimeField(null=True, db_index=True)  # null while paused
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.mission.title if self.mission else self.question

    def get_absolute_url(self) -> str:
        return f"/studio/schedules/{self.id}/"


class Firing(models.Model):
    """One time that a schedule came due: the work it started, or why it started none."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="firings")
    due_at = models.DateTimeField()
    fired_at = models.DateTimeField(default=timezone.now)
    run = models.OneToOneField("studio.Run", models.CASCADE, null=True, related_name="+")
    mission = models.OneToOneField("missions.Mission", models.CASCADE, null=True, related_name="+")
    error = models.TextField(blank=True)
    changes = models.JSONField(null=True)  # kept once they have been worked out

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(fields=["schedule", "due_at"], name="one_firing_a_time")
        ]

    def __str__(self) -> str:
        return f"{self.schedule_id} at {self.due_at}"

    @property
    def outcome(self) -> str:
        if self.mission:
            return self.mission.verdict or self.mission.status
        return self.run.status if self.run else "FAILED"

    @property
    def ended(self) -> bool:
        work = self.mission or self.run
        return work is None or work.finished_at is not None

    @property
    def address(self) -> str:
        if self.mission:
            return self.mission.get_absolute_url()
        return f"/studio/runs/{self.run_id}/" if self.run_id else ""

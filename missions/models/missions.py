import uuid
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import models
from django.utils import timezone

from evidence.leases import Leased
from missions.models.images import Image
from missions.models.pins import Source

if TYPE_CHECKING:
    from evidence.spec import Spec


class Status(models.TextChoices):
    READY = "READY"
    RUNNING = "RUNNING"
    WAITING_APPROVAL = "WAITING_APPROVAL"
    VERIFYING = "VERIFYING"
    COMPLETED = "COMPLETED"
    FAILED = "FAILED"
    CANCELLING = "CANCELLING"
    CANCELLED = "CANCELLED"


ENDED = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)
SETTLED = (*ENDED, Status.WAITING_APPROVAL)  # nothing more happens without a person


class WorkStatus(models.TextChoices):
    PENDING = "PENDING"
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    RETRYABLE = "RETRYABLE"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


UNFINISHED = (WorkStatus.PENDING, WorkStatus.RUNNING)


class Mission(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    title = models.TextField()
    submitted_spec = models.TextField()
    frozen_spec = models.TextField()
    spec_sha256 = models.CharField(max_length=64)
    source = models.ForeignKey(Source, models.PROTECT, db_index=False)
    image = models.ForeignKey(Image, models.PROTECT)
    quotes = models.JSONField()  # claim name -> where the paper prints it, or null
    replay_of = models.JSONField(null=True, blank=True)
    proposal_id = models.CharField(max_length=200, blank=True, db_index=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=20, choices=Status, default=Status.READY)
    working_seconds = models.FloatField(default=0)
    waits_until = models.DateTimeField(null=True, blank=True)  # for a diff or a decision
    repair_ended = models.CharField(max_length=10, blank=True)  # "rejected" or "expired"
    cost_usd = models.FloatField(default=0)
    cost_is_bound = models.BooleanField(default=False)  # a price was unknown; this is the most

    verdict = models.CharField(max_length=20, blank=True)
    failure_code = models.CharField(max_length=32, blank=True)
    fault = models.CharField(max_length=16, blank=True)  # "experiment" or "forge"
    message = models.TextField(blank=True)
    claims = models.JSONField(default=list)
    checks = models.JSONField(default=list)
    cautions = models.JSONField(default=list)
    bundle_sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            # With the title, a search reads the index alone and not the wide rows.
            models.Index(fields=["created_at", "title"], name="missions_by_time"),
            models.Index(fields=["status", "created_at"], name="missions_by_status"),
            models.Index(fields=["verdict", "created_at"], name="missions_by_verdict"),
            models.Index(fields=["source", "created_at"], name="missions_by_source"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return f"/missions/{self.id}/"

    @cached_property
    def spec(self) -> "Spec":
        from evidence.frozen import read_frozen

        return read_frozen(self.frozen_spec)

    @property
    def ended(self) -> bool:
        return self.status in ENDED

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        sealed = cls.objects.exclude(bundle_sha256="")
        yield from sealed.values_list("bundle_sha256", flat=True).iterator()
        for replayed in cls.objects.exclude(replay_of=None).values_list("replay_of", flat=True):
            if patch := (replayed or {}).get("patch"):
                yield patch["sha256"]


class Task(models.Model):
    class Type(models.TextChoices):
        BASELINE_REPRODUCTION = "BASELINE_REPRODUCTION"
        REPAIR_CANDIDATE = "REPAIR_CANDIDATE"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    mission = models.ForeignKey(Mission, models.PROTECT, related_name="tasks")
    task_type = models.CharField(max_length=32, choices=Type)
    status = models.CharField(max_length=16, choices=WorkStatus, default=WorkStatus.PENDING)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"{self.task_type} {self.id}"

    @property
    def queue(self) -> str:
        return "baseline" if self.task_type == self.Type.BASELINE_REPRODUCTION else "repair"


class Attempt(Leased):
    class Purpose(models.TextChoices):
        RUN = "RUN"
        PROPOSE = "PROPOSE"  # ask the engine for a diff
        CLOSE = "CLOSE"  # seal the baseline's verdict after a rejection or an expiry

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    task = models.ForeignKey(Task, models.PROTECT, related_name="attempts")
    purpose = models.CharField(max_length=10, choices=Purpose, default=Purpose.RUN)
    status = models.CharField(
        max_length=16, choices=WorkStatus, default=WorkStatus.PENDING, db_index=True
    )
    failure_code = models.CharField(max_length=32, blank=True)
    detail = models.TextField(blank=True)
    due_at = models.DateTimeField()  # no queue takes it before this
    # What its sandboxes ask for, so that a host can choose among many without reading their specs.
    cpus = models.FloatField(default=0)
    memory_mb = models.PositiveIntegerField(default=0)
    gpus = models.PositiveIntegerField(default=0)
    timeout_seconds = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return str(self.id)


class Operation(models.Model):
    """One side effect. The row is written before the effect, and its result after."""

    class Kind(models.TextChoices):
        SANDBOX_RUN = "SANDBOX_RUN"
        CANDIDATE_COMMIT = "CANDIDATE_COMMIT"
        SEAL = "SEAL"

    class State(models.TextChoices):
        STARTED = "STARTED"
        DONE = "DONE"
        LOST = "LOST"

    key = models.CharField(primary_key=True, max_length=128)
    task = models.ForeignKey(Task, models.PROTECT, related_name="operations")
    kind = models.CharField(max_length=20, choices=Kind)
    repeat = models.PositiveIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.STARTED)
    broker = models.CharField(max_length=300, blank=True)
    held_by_broker = models.BooleanField(default=False, db_index=True)  # until acknowledged
    result = models.JSONField(null=True, blank=True)
    blobs = models.JSONField(default=list)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        for blobs in cls.objects.values_list("blobs", flat=True).iterator():
            yield from blobs

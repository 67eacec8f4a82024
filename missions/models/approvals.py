import uuid
from collections.abc import Iterator

from django.conf import settings
from django.db import models
from django.utils import timezone

from missions.models.missions import Attempt, Mission, Task


class Approval(models.Model):
    """One diff, and the decision on it."""

    class Status(models.TextChoices):
        PENDING = "PENDING"
        APPROVED = "APPROVED"
        REJECTED = "REJECTED"
        EXPIRED = "EXPIRED"  # or replaced by another diff, or its mission cancelled

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    mission = models.ForeignKey(Mission, models.PROTECT, related_name="approvals")
    task = models.ForeignKey(Task, models.PROTECT, related_name="approvals")
    attempt = models.ForeignKey(Attempt, models.PROTECT)  # the last before the request
    action_hash = models.CharField(max_length=64)  # the diff's SHA-256, and its name in the store
    candidate_commit_sha = models.CharField(max_length=40)
    scope = models.JSONField()
    risks = models.JSONField()
    reason = models.TextField(blank=True)
    author = models.CharField(max_length=200)  # "person", or the model
    offered_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    requested_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING, db_index=True)
    decided_by = models.CharField(max_length=200, blank=True)  # as the caller gave it
    decided_by_account = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+"
    )
    decided_at = models.DateTimeField(null=True, blank=True)
    comment = models.TextField(blank=True)

    class Meta:
        ordering = ["requested_at"]
        permissions = [("decide_approval", "Can approve or reject a repair")]
        constraints = [
            models.UniqueConstraint(
                fields=["task"],
                condition=models.Q(status__in=["PENDING", "APPROVED"]),
                name="one_live_diff_a_round",
            )
        ]

    def __str__(self) -> str:
        return f"Diff {self.action_hash[:12]}"

    @property
    def risk_level(self) -> str:
        return "HIGH" if self.risks else "LOW"

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        return cls.objects.values_list("action_hash", flat=True).iterator()

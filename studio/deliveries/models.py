from django.db import models
from django.utils import timezone

from evidence.leases import Leased


class Delivery(Leased):
    """One message to one address. Its key is unique, so that nothing is queued twice."""

    class Channel(models.TextChoices):
        TELEGRAM = "telegram"
        WEBHOOK = "webhook"

    class Status(models.TextChoices):
        PENDING = "PENDING"
        DONE = "DONE"
        FAILED = "FAILED"

    key = models.CharField(max_length=200, unique=True)
    channel = models.CharField(max_length=10, choices=Channel)
    address = models.TextField()  # a chat's id, or a URL
    secret = models.CharField(max_length=200, blank=True)  # signs a webhook
    # With a run, the message is its outcome: it waits for the end, and is written then.
    run = models.ForeignKey("studio.Run", models.CASCADE, null=True, related_name="deliveries")
    parts = models.JSONField(default=list)
    parts_sent = models.PositiveIntegerField(default=0)

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING, db_index=True)
    failures = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    due_at = models.DateTimeField(default=timezone.now)
    throttled = models.BooleanField(default=False)  # the receiver itself asked for the wait
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.key

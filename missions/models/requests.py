import json
import uuid
from collections.abc import Iterator

from django.conf import settings
from django.db import models

from evidence.leases import Leased


class IdempotentCall(models.Model):
    """The answer that a creating call gave, for a client that repeats it with the same key."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    key = models.CharField(max_length=255)
    request_sha256 = models.CharField(max_length=64)
    status = models.PositiveSmallIntegerField()
    answer = models.JSONField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_call_a_key")]

    def __str__(self) -> str:
        return self.key


class Preparation(Leased):
    """Long work asked for through the API: fetching a paper, building an image, freezing."""

    class Status(models.TextChoices):
        PENDING = "PENDING"
        RUNNING = "RUNNING"
        SUCCEEDED = "SUCCEEDED"
        FAILED = "FAILED"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=16)
    request = models.TextField()  # JSON text, so that numbers keep their digits
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING, db_index=True)
    result = models.TextField(blank=True)  # JSON text, likewise
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.kind} {self.id}"

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        unfinished = [cls.Status.PENDING, cls.Status.RUNNING]
        uploading = cls.objects.filter(status__in=unfinished, kind__in=["paper", "image"])
        for request in uploading.values_list("request", flat=True):
            if upload := json.loads(request).get("upload"):
                yield upload

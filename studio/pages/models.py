"""What pages keep between requests."""

import uuid

from django.db import models
from django.utils import timezone


class DryRun(models.Model):
    """Not a Run, so nothing that lists, counts or queues runs can meet one."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    members = models.JSONField()  # the design that was tried, to go back to
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.id)


class Completion(models.Model):
    """What a person typed into the handoff form, while its pins are resolved and looked over."""

    preparation = models.OneToOneField("missions.Preparation", models.CASCADE, primary_key=True)
    run = models.ForeignKey("studio.Run", models.CASCADE, related_name="+")
    typed = models.JSONField()
    mission = models.ForeignKey("missions.Mission", models.CASCADE, null=True, related_name="+")

    def __str__(self) -> str:
        return str(self.pk)

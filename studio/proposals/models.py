from django.conf import settings
from django.db import models
from django.utils import timezone


class Confirmation(models.Model):
    """A person's word that a spec is the experiment for a proposal."""

    mission = models.OneToOneField("missions.Mission", models.PROTECT, primary_key=True)
    # Null for a proposal that was written elsewhere.
    run = models.ForeignKey(
        "studio.Run", models.PROTECT, null=True, blank=True, related_name="confirmations"
    )
    proposal = models.JSONField()
    confirmed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)
    confirmed_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.proposal['proposal_id']}, confirmed by {self.confirmed_by}"

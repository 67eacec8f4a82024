from django.conf import settings
from django.db import models

from forge_site.status.models import Heartbeat

__all__ = ["Heartbeat", "Token"]


class Token(models.Model):
    """An API token or a one-time sign-in link. Only the secret's hash is stored."""

    class Kind(models.TextChoices):
        API = "api"
        SIGN_IN = "sign-in"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=100, blank=True)
    sha256 = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name or f"{self.get_kind_display()} token {self.sha256[:8]}"

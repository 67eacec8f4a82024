from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    """Each may do all that those before it may."""

    VIEWER = "viewer", _("Viewer")
    RESEARCHER = "researcher", _("Researcher")
    APPROVER = "approver", _("Approver")
    ADMINISTRATOR = "administrator", _("Administrator")

    @property
    def rank(self) -> int:
        return Role.values.index(self)

    def covers(self, other: "Role") -> bool:
        return self.rank >= other.rank


class Membership(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True)
    role = models.CharField(max_length=16, choices=Role)

    def __str__(self) -> str:
        return f"{self.user}: {self.role}"


class Token(models.Model):
    """An API token or a one-time link. Only the secret's hash is stored."""

    class Kind(models.TextChoices):
        API = "api"
        SIGN_IN = "sign-in"
        PASSWORD = "password"

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    kind = models.CharField(max_length=16, choices=Kind)
    name = models.CharField(max_length=100, blank=True)
    scope = models.CharField(max_length=16, choices=Role, default=Role.VIEWER)
    sha256 = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.name or self.sha256[:8]

    @property
    def expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= timezone.now())

from django.db import models
from django.utils import timezone

from evidence.leases import Leased


class Bot(Leased):
    """Telegram allows one poller for a bot: the holder of this row's lease."""

    id = models.CharField(primary_key=True, max_length=32)  # the token's public first part
    switched_on_at = models.DateTimeField(default=timezone.now)
    announced_until = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)  # of the last poll

    def __str__(self) -> str:
        return self.id

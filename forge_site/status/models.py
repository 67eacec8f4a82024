from django.db import models


class Heartbeat(models.Model):
    """Which of a server's background threads were alive when it last looked."""

    host = models.CharField(primary_key=True, max_length=300)
    threads = models.JSONField()
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.host

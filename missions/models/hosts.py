from django.db import models


class Host(models.Model):
    """A data folder with workers, as it last described itself."""

    name = models.CharField(primary_key=True, max_length=300)
    threads = models.JSONField()  # the names of those that live
    broker = models.JSONField(null=True)  # its last status
    fault = models.TextField(blank=True)  # why no experiment can run there now
    seen_at = models.DateTimeField()
    working_at = models.DateTimeField(null=True)  # when its broker last answered

    def __str__(self) -> str:
        return self.name

from django.db import models


class Tally(models.Model):
    """A run's calls to one model or tool. It commits with the events that it adds up."""

    run = models.ForeignKey("studio.Run", models.CASCADE, related_name="+", db_index=False)
    provider = models.TextField()  # empty for a tool
    name = models.TextField()
    calls = models.IntegerField(default=0)
    ended = models.IntegerField(default=0)
    worked = models.IntegerField(default=0)
    priced = models.IntegerField(default=0)
    counted = models.IntegerField(default=0)  # calls whose tokens were reported
    tokens = models.FloatField(default=0)  # A server may report any number.
    known_usd = models.FloatField(default=0)
    seconds = models.FloatField(default=0)
    most_seconds = models.FloatField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "provider", "name"], name="one_tally_a_name")
        ]

    def __str__(self) -> str:
        return self.name

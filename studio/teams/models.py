"""What the agent builder and the designer keep."""

from django.db import models


class StoredAgent(models.Model):
    name = models.CharField(max_length=40, unique=True)
    definition = models.JSONField()  # a `studio.teams.schema.Agent`

    def __str__(self) -> str:
        return self.name


class StoredTeam(models.Model):
    name = models.CharField(max_length=40, unique=True)
    members = models.JSONField()  # a list of `studio.teams.stored.Member`

    def __str__(self) -> str:
        return self.name

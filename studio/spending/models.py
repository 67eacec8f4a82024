from django.db import models
from django.utils import timezone


class SpendingDay(models.Model):
    """A UTC day. Reservations take turns by locking its row."""

    date = models.DateField(primary_key=True)
    cap_reached = models.BooleanField(default=False)  # a call was refused

    def __str__(self) -> str:
        return str(self.date)


class Charge(models.Model):
    """One model call. Until its cost is known, it counts as the most that it could cost."""

    day = models.ForeignKey(SpendingDay, models.PROTECT, related_name="charges")
    at = models.DateTimeField(default=timezone.now, db_index=True)
    model = models.TextField()
    reserved_usd = models.FloatField()
    cost_usd = models.FloatField(null=True, blank=True)
    open_until = models.DateTimeField(null=True, blank=True)  # null once the call has ended

    def __str__(self) -> str:
        return f"{self.model} at {self.at}"


class Balance(models.Model):
    """The one row of what OpenRouter last said, and of what the user last entered."""

    source = models.CharField(max_length=10, blank=True)  # "account" or "key"
    read_usd = models.FloatField(null=True, blank=True)
    read_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)
    entered_usd = models.FloatField(null=True, blank=True)
    entered_at = models.DateTimeField(null=True, blank=True)
    low_since = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return "Balance"

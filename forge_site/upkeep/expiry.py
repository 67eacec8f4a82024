"""Drops the rows that only served a request or a sign-in, once they are too old to matter."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from evidence.models import Event, Log
from forge_site.accounts import LIFETIMES
from forge_site.models import Token
from missions import preparations
from missions.models import IdempotentCall, Preparation

KEPT_FOR = timedelta(days=30)
_BATCH = 500  # so that no writer waits long for its turn


def expire(*, dry_run: bool = False) -> dict[str, int]:
    now = timezone.now()
    finished = Preparation.objects.exclude(status__in=preparations.UNFINISHED)
    stale = {
        "idempotency_keys": IdempotentCall.objects.filter(created_at__lt=now - KEPT_FOR),
        "links": Token.objects.filter(kind__in=LIFETIMES, expires_at__lt=now),
        "sessions": Session.objects.filter(expire_date__lt=now),
        "preparations": finished.filter(created_at__lt=now - KEPT_FOR),
    }
    counts = {name: rows.count() for name, rows in stale.items()}
    for rows in () if dry_run else stale.values():
        while batch := list(rows.values_list("pk", flat=True)[:_BATCH]):
            with transaction.atomic():
                rows.filter(pk__in=batch).only("pk").delete()
                if rows.model is Preparation:
                    Event.objects.filter(log_id__in=batch).delete()
                    Log.objects.filter(pk__in=batch).delete()
    return counts

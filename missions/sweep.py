"""Queues again, from the rows, whatever a lost message or a dead worker left undone."""

from django.db.models import Q
from django.utils import timezone

from evidence import leases
from missions import ledger, lifecycle, preparations
from missions.models import UNFINISHED, Attempt, Operation, WorkStatus
from missions.repair import rounds


def sweep() -> None:
    now = timezone.now()
    unfinished = Attempt.objects.filter(status__in=UNFINISHED)
    unheld = Q(status=WorkStatus.PENDING) | Q(pk__in=leases.abandoned(unfinished))
    for attempt in unfinished.filter(unheld, due_at__lte=now).select_related("task"):
        later = now + lifecycle.REQUEUE_AFTER
        unfinished.filter(pk=attempt.pk).update(due_at=later)
        lifecycle.ring_queue(attempt.pk, attempt.task.queue)
    rounds.expire_overdue(ring=True)
    preparations.sweep()
    ledger.release_jobs(Operation.objects.all())

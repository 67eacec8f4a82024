"""Queues again, from the rows, whatever a lost message or a dead worker left undone."""

from evidence import leases
from missions import ledger, placement, preparations
from missions.models import UNFINISHED, Attempt, Operation
from missions.repair import rounds


def sweep() -> None:
    unfinished = Attempt.objects.filter(status__in=UNFINISHED)
    if unfinished.exists():
        leases.abandoned(unfinished)
        placement.fill()
    rounds.expire_overdue(ring=True)
    preparations.sweep()
    ledger.release_jobs(Operation.objects.all())

"""Which attempts this host takes now. One that it has no room for waits in its row, for any host.

So a waiting mission holds no thread, and a short one is looked at however many long ones run.
"""

import threading
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from broker.admission import Ticket, admit
from evidence import leases
from missions import hosts, lifecycle
from missions.models import UNFINISHED, Attempt, Host, Operation

LOOK_AHEAD = 50

_lock = threading.Lock()
_placed: dict[UUID, Attempt] = {}


def own_queue(queue: str) -> str:
    return f"{queue}.{hosts.this_host()}"


def take_place(attempt: Attempt) -> bool:
    """The caller leaves it again."""
    known = hosts.known()
    waiting = _waiting(known) if known or _placed else [attempt]
    with _lock:
        if attempt not in _chosen(waiting):
            return False
        _placed[attempt.pk] = attempt
        return True


def leave(attempt: Attempt) -> bool:
    with _lock:
        # By identity: a later holder of the same attempt may have the place by now.
        return _placed.get(attempt.pk) is attempt and bool(_placed.pop(attempt.pk))


def fill() -> None:
    """Ring this host's own queues for all that it has room for."""
    if leases.draining.is_set():
        return
    waiting = _waiting(hosts.known())
    with _lock:
        chosen = _chosen(waiting)
    for attempt in chosen:
        lifecycle.ring_queue(attempt.pk, own_queue(attempt.task.queue))


def not_running_elsewhere(attempts: QuerySet[Attempt], others: list[Host]) -> QuerySet[Attempt]:
    """Only its own host can pick up an experiment that has been started."""
    if not others:
        return attempts
    started = Operation.objects.filter(
        task=OuterRef("task"), state=Operation.State.STARTED, broker__in=[o.name for o in others]
    )
    return attempts.exclude(Exists(started))


def _fits(host: Host) -> Q:
    size = host.broker or {"memory_mb": 0, "gpus": False}
    memory = Q(memory_mb__lte=size["memory_mb"])
    return memory if size["gpus"] else memory & Q(gpus=0)


def _waiting(known: list[Host]) -> list[Attempt]:
    """The oldest, and the shortest of the rest."""
    others = hosts.others(known)
    due = Attempt.objects.filter(leases.free(), status__in=UNFINISHED, due_at__lte=timezone.now())
    ours = not_running_elsewhere(due, others).select_related("task")
    if own := hosts.own_row():
        started_here = Operation.objects.filter(
            task=OuterRef("task"), state=Operation.State.STARTED, broker=own.name
        )
        # What is too large for this host waits for one that it fits, even one that is down.
        # What no host can run is still taken, so that it ends and says why.
        for other in known:
            better = own.fault and not other.fault and other in others
            left = _fits(other) & (Q(cpus__gt=0) if better else ~_fits(own))
            ours = ours.filter(~left | Exists(started_here))
    oldest = list(ours.order_by("task__created_at")[:LOOK_AHEAD])
    if len(oldest) < LOOK_AHEAD:
        return oldest
    shortest = ours.order_by("timeout_seconds", "task__created_at")[:5]
    return oldest + [attempt for attempt in shortest if attempt not in oldest]


def _chosen(waiting: list[Attempt]) -> list[Attempt]:
    waiting = [attempt for attempt in waiting if attempt.pk not in _placed]
    own = hosts.own_row()
    if not (own and own.broker):
        return waiting
    tickets = {
        attempt: Ticket(
            attempt.cpus, attempt.memory_mb, attempt.timeout_seconds, attempt.pk in _placed
        )
        for attempt in sorted([*_placed.values(), *waiting], key=lambda a: a.task.created_at)
        if attempt.cpus
    }
    admit(list(tickets.values()), own.broker["cpus"], own.broker["memory_mb"])
    return [attempt for attempt in waiting if not attempt.cpus or tickets[attempt].running]

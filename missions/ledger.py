"""The rows that let a sandbox run happen once, however often its attempt is taken up."""

import logging
from collections import Counter
from itertools import takewhile

from django.db import transaction
from django.db.models import Q, QuerySet

from broker.client import BrokerError
from evidence.leases import Lease
from evidence.record import Run
from missions import hosts, lifecycle, sandbox
from missions.models import ENDED, Attempt, Operation, Task

logger = logging.getLogger(__name__)


def sandbox_runs(task: Task) -> QuerySet[Operation]:
    return task.operations.filter(kind=Operation.Kind.SANDBOX_RUN).order_by("repeat")


def recorded_runs(task: Task) -> list[Run]:
    """In the order of the repeats, up to the first that has no result."""
    operations = sandbox_runs(task).exclude(state=Operation.State.LOST)
    done = takewhile(lambda operation: operation.state == Operation.State.DONE, operations)
    return [Run.model_validate(operation.result) for operation in done]


@transaction.atomic
def plan_runs(attempt: Attempt, lease: Lease, repeats: int) -> list[Operation]:
    """One row for each repeat. Only a run whose broker or host was lost gets a new key."""
    lifecycle.hold(attempt, lease)
    task = attempt.task
    earlier = list(sandbox_runs(task))
    for operation in earlier:
        if operation.state == Operation.State.STARTED and operation.broker != hosts.this_host():
            operation.state = Operation.State.LOST
            operation.save(update_fields=["state"])
    tries = Counter(operation.repeat for operation in earlier)
    planned = {op.repeat: op for op in earlier if op.state != Operation.State.LOST}
    new = Operation.objects.bulk_create(
        Operation(
            key=f"{task.pk.hex}-{repeat}-{tries[repeat] + 1}",
            task=task,
            kind=Operation.Kind.SANDBOX_RUN,
            repeat=repeat,
            broker=hosts.this_host(),
            held_by_broker=True,
        )
        for repeat in range(1, repeats + 1)
        if repeat not in planned
    )
    return sorted([*planned.values(), *new], key=lambda operation: operation.repeat)


def lose_what_has_no_result(task: Task, lease: Lease) -> None:
    """After a fault. A job that the broker neither runs nor keeps may then go to any host."""
    held = [job["key"] for job in sandbox.broker().status()["jobs"] if not job["failed"]]
    with transaction.atomic():
        lease.write()
        started = sandbox_runs(task).filter(state=Operation.State.STARTED)
        started.exclude(key__in=held).update(state=Operation.State.LOST)


def release_jobs(operations: QuerySet[Operation]) -> None:
    """Let this host's broker forget jobs whose results are committed, or no longer wanted."""
    settled = ~Q(state=Operation.State.STARTED) | Q(task__mission__status__in=ENDED)
    held = operations.filter(held_by_broker=True, broker=hosts.this_host())
    for key, state in held.filter(settled).values_list("key", "state"):
        try:
            if state != Operation.State.DONE:
                sandbox.broker().cancel(key)
            sandbox.broker().acknowledge(key)
        except BrokerError as error:
            logger.warning("The broker keeps job %s until the next sweep: %s", key, error)
            return
        Operation.objects.filter(pk=key).update(held_by_broker=False)

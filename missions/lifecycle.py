"""A mission's transitions. Each is one guarded write, committed with its event."""

import logging
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from evidence import doorbell, events, leases, logs
from evidence.errors import Conflict
from evidence.leases import Lease
from missions.events import AttemptChanged, StatusChanged
from missions.models import ENDED, UNFINISHED, Approval, Attempt, Mission, Status, Task, WorkStatus

# How long the queues leave an attempt to the command that means to run it itself.
HEAD_START = timedelta(seconds=10)
MAX_BACKOFF_SECONDS = 300
logger = logging.getLogger(__name__)


class Cancelled(Exception):
    pass


def locked_status(mission_id: UUID) -> str:
    return Mission.objects.select_for_update().values_list("status", flat=True).get(pk=mission_id)


def set_status(mission: Mission, status: Status, **changes: Any) -> None:
    if status in ENDED:
        changes.setdefault("finished_at", timezone.now())
    Mission.objects.filter(pk=mission.pk).update(status=status, **changes)
    mission.status = status
    verdict, message = changes.get("verdict"), changes.get("message", "")
    events.append(mission.pk, StatusChanged(status=status, verdict=verdict, message=message))
    with logs.about(mission_id=mission.pk):
        logger.info("%s", verdict or status)


def add_attempt(task: Task, purpose: str, *, ring: bool, delay: timedelta = HEAD_START) -> Attempt:
    """`ring` hands the work to a queue. A command that will do it itself leaves that off."""
    execution = task.mission.spec.execution
    demand = execution.resources.model_dump(include={"cpus", "memory_mb", "gpus"})
    demand["timeout_seconds"] = execution.timeout_seconds
    attempt = Attempt.objects.create(
        task=task,
        purpose=purpose,
        due_at=timezone.now() + (timedelta() if ring else delay),
        **(demand if purpose == Attempt.Purpose.RUN else {}),
    )
    if ring:
        ring_queue(attempt.pk, task.queue)
    return attempt


def ring_queue(attempt_id: UUID, queue: str) -> None:
    from missions.tasks import run_attempt

    doorbell.ring(run_attempt, attempt_id, queue)


def _note(attempt: Attempt, status: WorkStatus, epoch: int, detail: str = "") -> None:
    task = attempt.task
    Task.objects.filter(pk=task.pk).update(status=status)
    changed = AttemptChanged(
        attempt_id=attempt.pk,
        task_type=task.task_type,
        status=status,
        lease_epoch=epoch,
        detail=detail,
    )
    events.append(task.mission_id, changed)


def claim(attempt: Attempt) -> Lease | None:
    mission = attempt.task.mission
    with transaction.atomic():
        status = locked_status(mission.pk)
        unfinished = Attempt.objects.filter(status__in=UNFINISHED)
        lease = leases.claim(
            unfinished, attempt.pk, status=WorkStatus.RUNNING, due_at=timezone.now()
        )
        if lease:
            _note(attempt, WorkStatus.RUNNING, lease.epoch)
            if status == Status.READY:
                set_status(mission, Status.RUNNING)
        return lease


def hold(attempt: Attempt, lease: Lease) -> None:
    """First in a worker's transaction: it still has the lease, and nobody has cancelled."""
    status = locked_status(attempt.task.mission_id)
    lease.write()
    if status == Status.CANCELLING:
        raise Cancelled


def finish(attempt: Attempt, lease: Lease, status: WorkStatus, code: str, detail: str = "") -> None:
    lease.release(status=status, failure_code=code, detail=detail)
    _note(attempt, status, lease.epoch, detail)


@transaction.atomic
def retry_later(attempt: Attempt, lease: Lease, code: str, detail: str) -> None:
    """For our own faults only. An experiment's failure is its result."""
    hold(attempt, lease)
    finish(attempt, lease, WorkStatus.RETRYABLE, code, detail)
    logger.warning("Trying again after a fault: %s", detail)
    seconds = min(
        0.5 * 2 ** min(attempt.task.attempts.filter(status=WorkStatus.RETRYABLE).count() - 1, 20),
        MAX_BACKOFF_SECONDS,
    )
    add_attempt(attempt.task, attempt.purpose, ring=False, delay=timedelta(seconds=seconds))
    set_status(attempt.task.mission, Status.READY, message=f"Trying again after a fault: {detail}")


@transaction.atomic
def finish_cancelled(attempt: Attempt, lease: Lease) -> None:
    locked_status(attempt.task.mission_id)
    finish(attempt, lease, WorkStatus.CANCELLED, "CANCELLED")
    _end_cancelled(attempt.task.mission)


def _end_cancelled(mission: Mission) -> None:
    message = "The mission was cancelled. Submit the spec again to run it."
    set_status(mission, Status.CANCELLED, failure_code="CANCELLED", message=message)


@transaction.atomic
def cancel(mission: Mission) -> None:
    """A mission whose experiment runs is CANCELLING until its worker has stopped the sandboxes."""
    mission.status = locked_status(mission.pk)
    if mission.ended:
        raise Conflict(f"The mission has ended already, as {mission.status}.")
    unfinished = Attempt.objects.filter(task__mission=mission, status__in=UNFINISHED)
    if unfinished.filter(status=WorkStatus.RUNNING, purpose=Attempt.Purpose.RUN).exists():
        if mission.status != Status.CANCELLING:
            set_status(mission, Status.CANCELLING)
        return
    for attempt in unfinished.select_related("task"):
        _note(attempt, WorkStatus.CANCELLED, attempt.lease_epoch)
    unfinished.update(status=WorkStatus.CANCELLED, failure_code="CANCELLED", lease_expires_at=None)
    mission.tasks.filter(status__in=UNFINISHED).update(status=WorkStatus.CANCELLED)
    mission.approvals.filter(status=Approval.Status.PENDING).update(status=Approval.Status.EXPIRED)
    _end_cancelled(mission)

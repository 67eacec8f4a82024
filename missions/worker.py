"""One attempt, from its claim to its end. A queue's worker and `forge run` both call this."""

import logging
from contextlib import suppress
from uuid import UUID

from broker.client import BrokerError
from evidence import leases
from evidence.errors import Refusal
from evidence.leases import Lease, LeaseLost
from evidence.record import Halt
from missions import judging, ledger, lifecycle, sandbox, sealing
from missions.execution import Execution
from missions.models import Attempt, Operation, Task, WorkStatus
from missions.repair import rounds

MAX_FAULTS = 4
MAX_TAKEOVERS = 20
logger = logging.getLogger(__name__)


def run_attempt(attempt_id: UUID | str, *, ring: bool = False) -> None:
    """`ring` says whether an attempt that follows from this one goes to a queue."""
    attempts = Attempt.objects.select_related("task__mission__source", "task__mission__image")
    attempt = attempts.filter(pk=attempt_id).first()
    lease = attempt and lifecycle.claim(attempt)
    if not (attempt and lease):
        return
    with suppress(LeaseLost), leases.renewing(lease):
        try:
            _work_or_retry(attempt, lease, ring)
        except lifecycle.Cancelled:
            _stop_sandboxes(attempt)
            lifecycle.finish_cancelled(attempt, lease)
    ledger.release_jobs(attempt.task.operations.all())


def _work_or_retry(attempt: Attempt, lease: Lease, ring: bool) -> None:
    try:
        _work(attempt, lease, ring)
    except (LeaseLost, lifecycle.Cancelled):
        raise
    except (BrokerError, Refusal) as error:
        lifecycle.retry_later(attempt, lease, str(error))
    except Exception as error:
        logger.exception("Attempt %s of mission %s failed", attempt.pk, attempt.task.mission_id)
        lifecycle.retry_later(attempt, lease, f"{type(error).__name__}: {error}")


def _work(attempt: Attempt, lease: Lease, ring: bool) -> None:
    mission, halt = attempt.task.mission, _give_up(attempt, lease)
    if attempt.purpose == Attempt.Purpose.PROPOSE and not halt:
        from missions.repair import proposing

        return proposing.propose(attempt, lease)
    if attempt.purpose == Attempt.Purpose.RUN and not halt:
        halt = _execute(attempt, lease)
    contents = judging.judge(mission, halt)
    if rounds.may_open(mission, contents.result):
        return rounds.open_round(attempt, lease, contents.result, contents.message, ring=ring)
    return sealing.conclude(attempt, lease, contents)


def _give_up(attempt: Attempt, lease: Lease) -> Halt | None:
    faults = attempt.task.attempts.filter(status=WorkStatus.RETRYABLE).count()
    if faults < MAX_FAULTS and lease.epoch <= MAX_TAKEOVERS:
        return None
    # The faults' own words may name paths of this host, so they stay out of the bundle.
    return Halt(
        code="FORGE_FAULT",
        message="Forge itself failed repeatedly; this says nothing about the experiment. "
        "The mission's attempts give the cause. Mend it and run the mission again.",
    )


def _execute(attempt: Attempt, lease: Lease) -> Halt | None:
    source = attempt.task.mission.source
    if attempt.task.task_type == Task.Type.REPAIR_CANDIDATE:
        from missions.repair import candidates

        source = candidates.commit(attempt, lease)
    execution = Execution(attempt, lease, source)
    execution.run()
    if not execution.over_budget:
        return None
    return Halt(
        code="WALL_TIME_EXCEEDED",
        message="The mission used up its working time. Raise budget.max_wall_time_seconds.",
    )


def _stop_sandboxes(attempt: Attempt) -> None:
    """Those that an earlier holder of the lease left running."""
    started = ledger.sandbox_runs(attempt.task).filter(state=Operation.State.STARTED)
    for key in started.values_list("key", flat=True):
        with suppress(BrokerError):
            sandbox.broker().cancel(key)
            sandbox.broker().result(key)

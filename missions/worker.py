"""One attempt, from its claim to its end. A queue's worker and `forge run` both call this."""

import logging
from contextlib import suppress
from uuid import UUID

from django.db import InterfaceError, OperationalError

from broker.client import BrokerError
from evidence import leases, locks, logs
from evidence.errors import Outage, Refusal
from evidence.leases import Lease, LeaseLost
from evidence.record import Halt
from missions import hosts, judging, ledger, lifecycle, placement, sandbox, sealing
from missions.execution import Execution
from missions.models import UNFINISHED, Attempt, Operation, Task, WorkStatus
from missions.repair import rounds

MAX_FAULTS = 4
# A server sits out some 40 minutes without its disk, store or broker. A terminal does not.
MAX_OUTAGES = 16
MAX_TAKEOVERS = 20
logger = logging.getLogger(__name__)


def run_attempt(attempt_id: UUID | str, *, ring: bool = False) -> None:
    """`ring` says that a queue called: the host must have room, and what follows is queued."""
    attempts = Attempt.objects.select_related("task__mission__source", "task__mission__image")
    attempt = attempts.filter(pk=attempt_id, status__in=UNFINISHED).first()
    if not attempt or (ring and not placement.take_place(attempt)):
        return
    with logs.about(mission_id=attempt.task.mission_id, attempt_id=attempt.pk):
        try:
            if lease := lifecycle.claim(attempt):
                _see_through(attempt, lease, ring)
        finally:
            placed = placement.leave(attempt)
        if placed:
            placement.fill()
        ledger.release_jobs(attempt.task.operations.all())


def _see_through(attempt: Attempt, lease: Lease, ring: bool) -> None:
    with suppress(LeaseLost), leases.renewing(lease):
        try:
            _work_or_retry(attempt, lease, ring)
        except lifecycle.Cancelled:
            _stop_sandboxes(attempt)
            lifecycle.finish_cancelled(attempt, lease)


def _work_or_retry(attempt: Attempt, lease: Lease, ring: bool) -> None:
    try:
        return _work(attempt, lease, ring)
    except (LeaseLost, lifecycle.Cancelled):
        raise
    except (BrokerError, Outage, OSError, OperationalError, InterfaceError) as error:
        code, detail = "OUTAGE", str(error)
    except Refusal as error:
        code, detail = "FORGE_FAULT", str(error)
    except Exception as error:
        logger.exception("The attempt failed")
        code, detail = "FORGE_FAULT", f"{type(error).__name__}: {error}"
    locks.rest()  # The connection may be what broke.
    return lifecycle.retry_later(attempt, lease, code, detail)


def _work(attempt: Attempt, lease: Lease, ring: bool) -> None:
    mission, halt = attempt.task.mission, _give_up(attempt, lease, patient=ring)
    if attempt.purpose == Attempt.Purpose.PROPOSE and not halt:
        from missions.repair import proposing

        return proposing.propose(attempt, lease)
    if attempt.purpose == Attempt.Purpose.RUN and not halt:
        halt = _execute(attempt, lease)
    if placement.leave(attempt):  # The next experiment can start while this one is sealed.
        placement.fill()
    contents = judging.judge(mission, halt)
    if rounds.may_open(mission, contents.result):
        return rounds.open_round(attempt, lease, contents.result, contents.message, ring=ring)
    return sealing.conclude(attempt, lease, contents)


def _give_up(attempt: Attempt, lease: Lease, *, patient: bool) -> Halt | None:
    failed = attempt.task.attempts.filter(status=WorkStatus.RETRYABLE)
    codes = list(failed.values_list("failure_code", flat=True))
    outages = codes.count("OUTAGE") if patient else 0
    if (
        len(codes) - outages < MAX_FAULTS
        and outages < MAX_OUTAGES
        and lease.takeovers < MAX_TAKEOVERS
    ):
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
    for key in started.filter(broker=hosts.this_host()).values_list("key", flat=True):
        with suppress(BrokerError):
            sandbox.broker().cancel(key)
            sandbox.broker().result(key)

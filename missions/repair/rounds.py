"""A repair's rounds: when one opens, what it waits for, and how the waiting ends."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from evidence import events
from evidence.gate import Judgement
from evidence.leases import Lease
from evidence.record import Run
from missions import diagnosis, ledger, lifecycle
from missions.events import ApprovalChanged
from missions.models import Approval, Attempt, Mission, Status, Task, WorkStatus

LOG_TAIL_BYTES = 6000


def may_open(mission: Mission, result: Judgement) -> bool:
    if result.fault != "experiment" or result.failure_code == "WALL_TIME_EXCEEDED":
        return False
    # A replay repeats the one patch that decided the original, and asks nobody.
    replayed = mission.replay_of
    allowed = bool(replayed["patch"]) if replayed else mission.spec.change_budget.rounds
    return bool(allowed) and not mission.repair_ended and mission.tasks.count() <= allowed


@transaction.atomic
def open_round(
    attempt: Attempt, lease: Lease, result: Judgement, message: str, *, ring: bool
) -> None:
    mission = attempt.task.mission
    lifecycle.hold(attempt, lease)
    lifecycle.finish(attempt, lease, WorkStatus.FAILED, result.failure_code or "", message)
    task = Task.objects.create(mission=mission, task_type=Task.Type.REPAIR_CANDIDATE)
    if mission.replay_of:
        lifecycle.add_attempt(task, Attempt.Purpose.RUN, ring=ring)
        lifecycle.set_status(mission, Status.READY)
    elif settings.FORGE_PATCH_ENGINE:
        lifecycle.add_attempt(task, Attempt.Purpose.PROPOSE, ring=ring)
        lifecycle.set_status(
            mission, Status.READY, message=f"{message} Asking the engine for a diff."
        )
    else:
        wait_for_a_diff(mission, "No patch engine is configured.")


def current_task(mission: Mission) -> Task:
    return mission.tasks.latest("created_at")


def wait(mission: Mission, message: str) -> None:
    mission.waits_until = timezone.now() + timedelta(seconds=settings.FORGE_APPROVAL_SECONDS)
    Task.objects.filter(pk=current_task(mission).pk).update(status=WorkStatus.PENDING)
    lifecycle.set_status(
        mission,
        Status.WAITING_APPROVAL,
        message=f"{failed_attempt(mission).detail} {message}",
        waits_until=mission.waits_until,
    )


def wait_for_a_diff(mission: Mission, why: str) -> None:
    wait(mission, f"{why} The mission waits for a diff: `forge patch {mission.pk} FILE`.")


def failed_attempt(mission: Mission) -> Attempt:
    ran = Attempt.objects.filter(task__mission=mission, purpose=Attempt.Purpose.RUN)
    return ran.filter(status=WorkStatus.FAILED).latest("created_at")


def last_run_was_clean(mission: Mission) -> bool:
    return failed_attempt(mission).failure_code == "CLAIM_DIFFERS"


def failing_logs(mission: Mission) -> dict[str, str]:
    """The end of each log of the run that the present round is to mend."""
    runs = ledger.recorded_runs(failed_attempt(mission).task)
    run: Run = next((r for r in runs if not (r.run and r.run.clean)), runs[0])
    logs = {name: sha256 for name, sha256 in run.files.items() if "/" not in name}
    tails = {name: diagnosis.tail(sha256, LOG_TAIL_BYTES) for name, sha256 in logs.items()}
    return {name: text for name, text in tails.items() if text.strip()}


def set_approval(approval: Approval, status: Approval.Status) -> None:
    approval.status = status
    approval.save()
    changed = ApprovalChanged(
        approval_id=approval.pk, status=status, action_hash=approval.action_hash
    )
    events.append(approval.mission_id, changed)


def expire_pending(mission: Mission) -> None:
    for approval in mission.approvals.filter(status=Approval.Status.PENDING):
        set_approval(approval, Approval.Status.EXPIRED)


def close(mission: Mission, why: str, *, ring: bool) -> None:
    """A worker seals the baseline's verdict, as it seals every other."""
    expire_pending(mission)
    lifecycle.add_attempt(current_task(mission), Attempt.Purpose.CLOSE, ring=ring)
    lifecycle.set_status(mission, Status.VERIFYING, repair_ended=why, waits_until=None)


def expire_overdue(*, ring: bool, **only: object) -> None:
    overdue = Mission.objects.filter(
        status=Status.WAITING_APPROVAL, waits_until__lte=timezone.now(), **only
    )
    for mission in overdue:
        with transaction.atomic():
            lifecycle.locked_status(mission.pk)
            if overdue.filter(pk=mission.pk).exists():
                close(mission, "expired", ring=ring)

"""Gives a next step to unfinished missions that have none, and that no sweep would take up."""

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from missions import lifecycle
from missions.models import SETTLED, UNFINISHED, Approval, Attempt, Mission, Status, Task
from missions.repair import rounds


def _stalled() -> QuerySet[Mission]:
    live = Attempt.objects.filter(task__mission=OuterRef("pk"), status__in=UNFINISHED)
    working = [status for status in Status if status not in SETTLED]
    return Mission.objects.filter(~Exists(live), status__in=working)


def resume(*, dry_run: bool = False) -> list[str]:
    resumed = []
    for mission_id in _stalled().order_by("created_at").values_list("pk", flat=True):
        with transaction.atomic():
            lifecycle.locked_status(mission_id)
            if mission := _stalled().filter(pk=mission_id).first():
                resumed.append(str(mission_id))
                if not dry_run:
                    _give_a_step(mission)
    return resumed


def _give_a_step(mission: Mission) -> None:
    task = rounds.current_task(mission)
    has_its_source = (
        task.task_type == Task.Type.BASELINE_REPRODUCTION
        or mission.replay_of
        or task.approvals.filter(status=Approval.Status.APPROVED).exists()
    )
    if mission.status == Status.CANCELLING:
        lifecycle.cancel(mission)
    elif mission.repair_ended:
        lifecycle.add_attempt(task, Attempt.Purpose.CLOSE, ring=False)
    elif has_its_source:
        lifecycle.add_attempt(task, Attempt.Purpose.RUN, ring=False)
    elif settings.FORGE_PATCH_ENGINE:
        lifecycle.add_attempt(task, Attempt.Purpose.PROPOSE, ring=False)
    else:
        rounds.wait_for_a_diff(mission, "No patch engine is configured.")

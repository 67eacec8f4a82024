"""Work that Forge gave up can be queued again. An ended mission or run keeps its record."""

from collections.abc import Callable
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from evidence import events
from evidence.errors import Conflict
from evidence.models import DeadLetter
from missions import reruns
from missions.models import Mission
from studio import runs
from studio.deliveries.models import Delivery
from studio.log import entries as log
from studio.log.state import state_of


def listed(most: int | None = None) -> list[dict[str, object]]:
    letters = DeadLetter.objects.order_by("-created_at")[:most]
    return [
        {"id": one.subject_id, "kind": one.kind, "title": one.title, "reason": one.reason}
        | {"at": one.created_at.isoformat()}
        for one in letters
    ]


@transaction.atomic
def dismiss(subject_id: str) -> DeadLetter:
    letter = DeadLetter.objects.select_for_update().filter(subject_id=subject_id).first()
    if not letter:
        raise Conflict(f"{subject_id[:40]} is not among the dead letters. See `forge requeue`.")
    letter.delete()
    return letter


@transaction.atomic
def requeue(subject_id: str, user: User) -> str:
    """Gives the id of the new work."""
    return str(_AGAIN[dismiss(subject_id).kind](subject_id, user))


def _mission(mission_id: str, user: User) -> object:
    mission = Mission.objects.get(pk=mission_id)
    return reruns.rerun(mission, mission.created_by or user).pk


def _run(run_id: str, _: User) -> object:
    asked = state_of(UUID(run_id)).created
    run = runs.create(asked.question, asked.team, max_cost_usd=asked.max_cost_usd)
    for event in events.after(UUID(run_id)).filter(kind=log.SourceRead.kind, data__form="file"):
        events.append(run.id, log.SourceRead.model_validate(event.data))
    runs.enqueue(run.id)
    return run.id


def _delivery(delivery_id: str, _: User) -> object:
    afresh = {"failures": 0, "due_at": timezone.now(), "finished_at": None}
    Delivery.objects.filter(pk=delivery_id).update(status=Delivery.Status.PENDING, **afresh)
    return delivery_id


_AGAIN: dict[str, Callable[[str, User], object]] = {
    DeadLetter.Kind.MISSION: _mission,
    DeadLetter.Kind.RUN: _run,
    DeadLetter.Kind.DELIVERY: _delivery,
}

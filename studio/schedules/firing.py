"""Starts the work of schedules that are due. Celery beat calls `fire_due` every few seconds."""

import logging
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from evidence.errors import Conflict, Refusal
from missions import reruns
from studio import runs
from studio.deliveries import outbox
from studio.schedules import times
from studio.schedules.models import Firing, Schedule
from studio.teams.levels import team_for
from studio.telegram.messages import brief

GRACE = timedelta(minutes=5)
logger = logging.getLogger(__name__)


def overdue() -> QuerySet[Schedule]:
    return Schedule.objects.filter(next_at__lt=timezone.now() - GRACE)


def next_time(schedule: Schedule) -> datetime:
    return times.next_after(timezone.now(), schedule.cron, schedule.time_zone)


def fire_due() -> None:
    due = Schedule.objects.filter(next_at__lte=timezone.now()).order_by("next_at")
    for schedule_id in due.values_list("pk", flat=True):
        with transaction.atomic():
            # Read again under its lock: another tick may have fired it since.
            schedule = due.select_for_update().filter(pk=schedule_id).first()
            if not (schedule and schedule.next_at):
                continue
            if not _busy(schedule):
                _fire(schedule, schedule.next_at)
            elif schedule.next_at < timezone.now() - GRACE:
                title = brief(str(schedule))
                line = f"⚠️ A schedule is overdue, as its last run has not ended: {title}"
                key = f"overdue:{schedule.pk}:{schedule.next_at}"
                outbox.tell_all(key, line, schedule.get_absolute_url())


@transaction.atomic
def fire(schedule_id: UUID) -> None:
    """A person has asked for a run now."""
    schedule = Schedule.objects.select_for_update().get(pk=schedule_id)
    if _busy(schedule):
        raise Conflict(_("The last run has not ended yet."))
    _fire(schedule, timezone.now())


def _fire(schedule: Schedule, due_at: datetime) -> None:
    firing = Firing(schedule=schedule, due_at=due_at)
    try:
        with transaction.atomic():
            _start(schedule, firing)
    except Refusal as refusal:
        firing.error = str(refusal)
    except Exception as error:
        logger.exception("Schedule %s could not start its work", schedule.pk)
        firing.error = f"A fault in Research Forge ({type(error).__name__})."
    firing.save()
    if schedule.next_at:
        # From now, not from the time that was due: all missed times make one run.
        schedule.next_at = next_time(schedule)
        schedule.save(update_fields=["next_at"])
    before = schedule.firings.all()[1:2].first()
    if firing.error and not (before and before.error == firing.error):
        line = f"❌ A schedule could not start: {brief(str(schedule))}\n{firing.error}"
        outbox.tell_all(f"firing:{firing.pk}", line, schedule.get_absolute_url())


def _busy(schedule: Schedule) -> bool:
    last = schedule.firings.first()
    return last is not None and not last.ended


def _start(schedule: Schedule, firing: Firing) -> None:
    if schedule.mission:
        firing.mission = reruns.rerun(schedule.mission, schedule.created_by)
    else:
        firing.run = runs.create(schedule.question, team_for(schedule.level))
        runs.enqueue(firing.run.id)

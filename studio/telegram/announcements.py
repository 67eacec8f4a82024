"""Finds, in the rows, what the chats have not been told, whichever process did the work."""

import time
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from evidence import feed
from missions.models import Approval, Mission
from missions.models import Status as MissionStatus
from missions.repair import rounds
from studio.deliveries import outbox
from studio.deliveries.models import Delivery
from studio.models import Run, Status
from studio.telegram import api, messages
from studio.telegram.models import Bot

# A row is stamped before it is committed, so each look goes back a little.
OVERLAP = timedelta(minutes=1)
OLDEST_NEWS = timedelta(days=1)


class Announcer:
    def __init__(self) -> None:
        self._seen: tuple[int, float] | None = None

    def catch_up(self) -> None:
        """Costs one query, unless some log has grown or a minute has passed."""
        if api.served_chats():
            state = feed.newest_row(), time.monotonic() // 60
            if state != self._seen:
                announce()
                self._seen = state


def announce() -> None:
    now = timezone.now()
    bot, _ = Bot.objects.get_or_create(pk=api.bot_id())
    since = max(bot.switched_on_at, bot.announced_until - OVERLAP, now - OLDEST_NEWS)
    _runs(since)
    _verdicts(since)
    _waiting_missions(bot.switched_on_at)
    _waiting_runs(bot.switched_on_at)
    if now - bot.announced_until > OVERLAP / 2:
        Bot.objects.filter(pk=bot.pk).update(announced_until=now)


def queue_answer(run: Run, chat: str) -> None:
    outbox.queue(f"run:{run.id}:{chat}", Delivery.Channel.TELEGRAM, chat, run=run)


def _runs(since: datetime) -> None:
    """A run that a chat has asked for has its delivery already, and goes to no other chat."""
    ended = Run.objects.filter(finished_at__gte=since).exclude(status=Status.CANCELLED)
    untold = ended.exclude(deliveries__channel=Delivery.Channel.TELEGRAM)
    for run in untold.order_by("finished_at"):
        with transaction.atomic():
            for chat in api.served_chats():
                queue_answer(run, chat)


def _verdicts(since: datetime) -> None:
    judged = Mission.objects.filter(finished_at__gte=since).exclude(verdict="")
    for pk in judged.order_by("finished_at").values_list("pk", flat=True):
        if not _told(key := f"verdict:{pk}"):
            mission = Mission.objects.get(pk=pk)
            outbox.tell_all(key, messages.of_verdict(mission), mission.get_absolute_url())


def _waiting_missions(since: datetime) -> None:
    for mission in Mission.objects.filter(status=MissionStatus.WAITING_APPROVAL):
        approval = mission.approvals.filter(status=Approval.Status.PENDING).first()
        # Without a diff yet, the mission waits in the task that was added when it began to.
        cause = approval or rounds.current_task(mission)
        began = cause.requested_at if isinstance(cause, Approval) else cause.created_at
        if began >= since and not _told(key := f"waiting:{cause.pk}"):
            outbox.tell_all(key, messages.of_waiting(mission, approval), mission.get_absolute_url())


def _waiting_runs(since: datetime) -> None:
    for run in Run.objects.filter(status=Status.WAITING_INPUT, created_at__gte=since):
        line = f"✋ A run waits for your choice: {messages.brief(run.question)}"
        outbox.tell_all(f"waiting:{run.id}:{run.lease_epoch}", line, f"/studio/runs/{run.id}/")


def _told(key: str) -> bool:
    return Delivery.objects.filter(key=f"{key}:{api.served_chats()[-1]}").exists()

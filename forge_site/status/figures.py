"""The status's numbers, each read from the rows."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from forge_site.status import pulse
from missions.hosts import heard
from missions.models import Attempt, Mission, Preparation, Task
from studio.deliveries import courier
from studio.deliveries.models import Delivery
from studio.models import Run, Status
from studio.schedules import firing
from studio.schedules.models import Firing, Schedule
from studio.spending import balance, ledger
from studio.spending.models import Charge, SpendingDay
from studio.telegram import api
from studio.telegram.models import Bot

WINDOW = timedelta(days=7)
FAILURES_IN_A_ROW = 3
Figures = dict[str, Any]


def queues() -> dict[str, Figures]:
    baseline = Q(task__task_type=Task.Type.BASELINE_REPRODUCTION)
    rows: dict[str, QuerySet[Any]] = {
        "baseline": Attempt.objects.filter(baseline),
        "repair": Attempt.objects.exclude(baseline),
        "studio": Run.objects.all(),
        "prepare": Preparation.objects.all(),
    }
    waits, alive, found = Q(status__in=["PENDING", "QUEUED"]), pulse.alive(), {}
    for name, work in rows.items():
        counts = work.filter(waits | Q(status="RUNNING")).aggregate(
            waiting=Count("pk", filter=waits),
            running=Count("pk", filter=~waits),
            waiting_since=Min("created_at", filter=waits),
        )
        found[name] = counts | {"workers": alive.count(name)}
    return found


def hosts() -> list[Any]:
    return list(heard().order_by("name").values("name", "fault", "seen_at"))


def runs() -> Figures:
    ended = _ended_lately(Run.objects.all(), "status")
    judged = sum(ended.values()) - ended.get(Status.CANCELLED, 0)
    recent = Run.objects.order_by("-created_at")[:8]
    lately = Run.objects.filter(finished_at__gt=timezone.now() - WINDOW).order_by("-finished_at")
    last = lately.exclude(status=Status.CANCELLED).values_list("status", flat=True)
    return {
        "ended": ended,
        "failing": list(last[:FAILURES_IN_A_ROW]) == [Status.FAILED] * FAILURES_IN_A_ROW,
        "success_rate": ended.get(Status.SUCCEEDED, 0) / judged if judged else None,
        "recent": [
            {"run_id": run.id, "question": run.question, "status": run.status, "at": run.created_at}
            for run in recent
        ],
    }


def missions() -> Figures:
    recent = Mission.objects.order_by("-created_at").only(
        "title", "status", "verdict", "created_at"
    )
    return {
        "ended": _ended_lately(Mission.objects.exclude(verdict=""), "verdict"),
        "recent": [
            {
                "mission_id": m.pk,
                "title": m.title,
                "status": m.verdict or m.status,
                "at": m.created_at,
            }
            for m in recent[:8]
        ],
    }


def _ended_lately(rows: QuerySet[Any], by: str) -> dict[str, int]:
    lately = rows.filter(finished_at__gt=timezone.now() - WINDOW)
    return dict(lately.values_list(by).annotate(Count("pk")).order_by(by))


def spend() -> Figures:
    now = timezone.now()
    return {
        "today": ledger.spend(Charge.objects.filter(day=now.date()))._asdict(),
        "week": ledger.spend(Charge.objects.filter(at__gt=now - WINDOW))._asdict(),
        "daily_cap_usd": settings.FORGE_DAILY_COST_USD,
        "cap_reached": SpendingDay.objects.filter(date=now.date(), cap_reached=True).exists(),
    }


def money_left() -> Figures:
    standing = balance.standing()
    return asdict(standing) | {"low": standing.low}


def schedules() -> Figures:
    active = Schedule.objects.exclude(next_at=None)
    last_error = Firing.objects.filter(schedule=OuterRef("pk")).values("error")[:1]
    last_end = (
        Firing.objects.filter(schedule=OuterRef("pk"))
        .filter(Q(run__finished_at__isnull=False) | Q(mission__finished_at__isnull=False))
        .values_list(Coalesce("run__status", "mission__status"))[:1]
    )
    return {
        "active": active.count(),
        "overdue": _named(firing.overdue()),
        "not_starting": _named(active.alias(error=Subquery(last_error)).filter(error__gt="")),
        "failing": _named(active.alias(end=Subquery(last_end)).filter(end="FAILED")),
    }


def _named(schedules: QuerySet[Schedule]) -> list[Figures]:
    return [
        {"schedule_id": each.pk, "title": str(each), "due_at": each.next_at}
        for each in schedules.select_related("mission")
    ]


def deliveries() -> Figures:
    failed = Delivery.objects.filter(
        status=Delivery.Status.FAILED, finished_at__gt=timezone.now() - timedelta(days=1)
    ).exclude(key__startswith=api.STRANGER)
    retrying = courier.pending().filter(failures__gt=1).exclude(key__startswith=api.STRANGER)
    errors = [rows.order_by("-pk").values_list("error", flat=True) for rows in (retrying, failed)]
    return {
        "pending": courier.pending().count(),
        "failed": failed.count(),
        "error": errors[0].first() or errors[1].first() or "",
    }


def telegram() -> Figures:
    bot = Bot.objects.filter(pk=api.bot_id()).first() if api.switched_on() else None
    return {
        "on": api.switched_on(),
        "chats": len(api.served_chats()),
        "error": bot.error if bot else "",
    }

from typing import Any, cast
from uuid import UUID

from cronsim import CronSim
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from evidence.errors import Conflict
from missions.pages import fields
from studio.schedules import changes, firing, forms, times
from studio.schedules.models import Firing, Schedule

A_PAGE = 20


def listing(request: HttpRequest) -> HttpResponse:
    schedules = Schedule.objects.select_related("mission").order_by("-created_at")
    page = Paginator(schedules, A_PAGE).get_page(request.GET.get("page"))
    rows = [_described(each) | {"last": _outcome(each.firings.first())} for each in page]
    return render(request, "studio/schedules/list.html", {"page": page, "rows": rows})


def detail(request: HttpRequest, schedule_id: UUID) -> HttpResponse:
    schedule = get_object_or_404(Schedule, pk=schedule_id)
    firings = schedule.firings.select_related("run", "mission")
    page = Paginator(firings, A_PAGE).get_page(request.GET.get("page"))
    context = _described(schedule) | {"page": page, "outcomes": [_outcome(each) for each in page]}
    return render(request, "studio/schedules/detail.html", context)


def _described(schedule: Schedule) -> dict[str, Any]:
    return {
        "schedule": schedule,
        "in_english": CronSim(schedule.cron, timezone.now()).explain(),
        "overdue": firing.overdue().filter(pk=schedule.pk).exists(),
    }


def _outcome(fired: Firing | None) -> dict[str, Any] | None:
    if fired is None:
        return None
    found = changes.since_the_one_before(fired)
    summary = "" if found is None else changes.summary(found)
    texts = [change for change in found or [] if change["kind"] in changes.TEXTS]
    return {"firing": fired, "summary": summary, "texts": texts}


def new(request: HttpRequest, kind: type[forms.Times]) -> HttpResponse:
    form = kind(*fields.posted(request), initial=request.GET.dict())
    return _edit(request, Schedule(created_by=cast(User, request.user)), form)


def edit(request: HttpRequest, schedule_id: UUID) -> HttpResponse:
    schedule = get_object_or_404(Schedule, pk=schedule_id)
    kind = forms.Times if schedule.mission_id else forms.Question
    return _edit(request, schedule, kind(*fields.posted(request), initial=vars(schedule)))


def _edit(request: HttpRequest, schedule: Schedule, form: forms.Times) -> HttpResponse:
    adding = schedule._state.adding
    if form.is_valid():
        for name, value in form.cleaned_data.items():
            setattr(schedule, name, value)
        if adding or schedule.next_at:
            schedule.next_at = firing.next_time(schedule)
        schedule.save()
        return redirect(schedule)
    context = {"form": form, "adding": adding, "zones": times.zones().values()}
    status = 422 if form.errors else 200
    return render(request, "studio/schedules/form.html", context, status=status)


@require_POST
def pause(request: HttpRequest, schedule_id: UUID, paused: bool) -> HttpResponse:
    schedule = get_object_or_404(Schedule, pk=schedule_id)
    schedule.next_at = None if paused else schedule.next_at or firing.next_time(schedule)
    schedule.save(update_fields=["next_at"])
    return redirect(schedule)


@require_POST
def run_now(request: HttpRequest, schedule_id: UUID) -> HttpResponse:
    schedule = get_object_or_404(Schedule, pk=schedule_id)
    try:
        firing.fire(schedule.pk)
    except Conflict as conflict:
        messages.error(request, str(conflict))
    return redirect(schedule)


@require_POST
def delete(request: HttpRequest, schedule_id: UUID) -> HttpResponse:
    get_object_or_404(Schedule, pk=schedule_id).delete()
    return redirect("schedules")

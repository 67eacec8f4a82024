from typing import cast

from django import forms
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from forge_site.status import dead_letters, report, vitals
from missions.api.common import FileView
from missions.pages import fields
from studio.spending import balance

_TONES = {"ok": "good", "warning": "warn", "failing": "bad"}


@login_not_required
@never_cache
def health(request: HttpRequest) -> JsonResponse:
    """Open to all, so it says which part fails and not why."""
    parts = {name: ok for name, (ok, _why) in vitals.checked().items()}
    healthy = all(parts.values())
    return JsonResponse(
        {"status": "ok" if healthy else "failing", **parts}, status=200 if healthy else 503
    )


class BalanceForm(forms.Form):
    usd = forms.FloatField(
        label=_("Your balance now, in dollars"),
        help_text=_("Studio's spend is taken off it from now on. Leave it empty to stop."),
        min_value=0,
        max_value=10**9,
        required=False,
    )


@never_cache
def page(request: HttpRequest) -> HttpResponse:
    form = BalanceForm(*fields.posted(request))
    if form.is_valid():
        balance.enter(form.cleaned_data["usd"])
        return redirect("status")
    status = report.status()
    context = {"now": status, "tone": _TONES[status["status"]], "form": form}
    return render(request, "forge_site/status.html", context, status=422 if form.errors else 200)


@require_POST
def read_balance(request: HttpRequest) -> HttpResponse:
    balance.watch(afresh=True)
    return redirect("status")


@require_POST
def requeue(request: HttpRequest, subject_id: str) -> HttpResponse:
    dead_letters.requeue(subject_id, cast(User, request.user))
    return redirect("status")


@require_POST
def dismiss(request: HttpRequest, subject_id: str) -> HttpResponse:
    dead_letters.dismiss(subject_id)
    return redirect("status")


class Status(APIView):
    @extend_schema(summary="The installation's status", responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        return Response(report.status())


class Metrics(FileView):
    @extend_schema(summary="Prometheus metrics", responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponse:
        from forge_site.status.metrics import exposition

        kind = "text/plain; version=0.0.4; charset=utf-8"
        return HttpResponse(exposition(report.status()), content_type=kind)

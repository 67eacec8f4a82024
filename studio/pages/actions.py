"""What a person can do to a run: answer it, fork it and cancel it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evidence.errors import Refusal
from missions.pages import fields
from studio import runs
from studio.models import Run
from studio.pages.forms import form_page
from studio.proposals import forks, replies


@contextmanager
def _acting_on(request: HttpRequest, run_id: UUID) -> Iterator[None]:
    """Another tab may have been quicker; the run's page then says so."""
    get_object_or_404(Run, pk=run_id)
    try:
        yield
    except Refusal as refusal:
        messages.error(request, str(refusal))


@require_POST
def cancel(request: HttpRequest, run_id: UUID) -> HttpResponse:
    with _acting_on(request, run_id):
        runs.cancel(run_id)
    return redirect("studio-run", run_id)


@require_POST
def clarify(request: HttpRequest, run_id: UUID) -> HttpResponse:
    skipped, chosen = "skip" in request.POST, request.POST.get("direction", "")[:3]
    answers = [] if skipped else request.POST.getlist("answer")
    direction = int(chosen) if chosen.isdecimal() and not skipped else None
    with _acting_on(request, run_id):
        replies.clarify(run_id, answers, direction, by=request.user.get_username())
    return redirect("studio-run", run_id)


@require_POST
def choose_route(request: HttpRequest, run_id: UUID) -> HttpResponse:
    route, comment = request.POST.get("route", ""), request.POST.get("comment", "")
    with _acting_on(request, run_id):
        replies.choose_route(run_id, route, comment, by=request.user.get_username())
    return redirect("studio-run", run_id)


class Fork(forms.Form):
    step = forms.ChoiceField(
        label=_("Start again from"),
        help_text=_("Work that does not depend on this step is reused, at no cost."),
    )
    instruction = fields.Text(
        label=_("A new instruction for that agent"),
        max_length=replies.MAX_REPLY_CHARACTERS,
        required=False,
        widget=forms.Textarea({"rows": "4"}),
    )


def fork(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = get_object_or_404(Run, pk=run_id)
    form: Any = Fork(*fields.posted(request), initial={"step": request.GET.get("step")})
    form.fields["step"].choices = [(step, step) for step in forks.steps_of(run_id)]
    if form.is_valid():
        with fields.blaming(form, {f"{name}:": name for name in form.fields}):
            return redirect("studio-run", forks.fork(run_id, **form.cleaned_data).id)
    return form_page(request, "fork", form, run=run)

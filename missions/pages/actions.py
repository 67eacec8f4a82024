"""What a person can do to a mission: cancel, rerun, repair, and supply a diff."""

from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evidence.errors import Conflict
from evidence.patches import diffs
from missions import lifecycle, reruns
from missions.models import Mission, Status
from missions.pages import fields
from missions.repair import approvals, review, rounds


@require_POST
def cancel(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    try:
        lifecycle.cancel(mission)
    except Conflict as conflict:
        messages.error(request, str(conflict))
    return redirect(mission)


@require_POST
def rerun(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    return redirect(reruns.rerun(mission, cast(User, request.user)))


class Repair(forms.Form):
    allowed_paths = fields.Lines(
        label=_("Files that a diff may change"),
        help_text=_("One a line, from the repository's root. Patterns such as src/*.py work."),
        widget=fields.box(3),
    )
    rounds = forms.IntegerField(
        label=_("Rounds"),
        help_text=_("One error often hides another. Each round's diff is approved on its own."),
        min_value=1,
        max_value=5,
        initial=1,
    )


def repair(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    paths = mission.spec.change_budget.allowed_paths or ["*.py"]
    form = Repair(*fields.posted(request), initial={"allowed_paths": "\n".join(paths)})
    if form.is_valid():
        with fields.blaming(form, {"change_budget.allowed_paths": "allowed_paths"}):
            return redirect(reruns.repair(mission, cast(User, request.user), **form.cleaned_data))
    return fields.form_page(request, "repair", form, mission=mission)


class Diff(forms.Form):
    diff = fields.Text(
        label=_("Paste the diff"),
        help_text=_("As `git diff` prints it, against the pinned commit."),
        widget=fields.box(12),
        required=False,
        strip=False,
    )
    file = fields.Upload(diffs.MAX_BYTES, label=_("Or choose a file"), required=False)
    reason = forms.CharField(label=_("Why this mends it"), required=False, max_length=2000)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not self.errors and bool(given["file"]) == bool(given["diff"].strip()):
            self.add_error("diff", _("Either paste it or choose a file."))
        return given

    def patch(self) -> bytes:
        if file := self.cleaned_data["file"]:
            return file.read()
        # Copying from a terminal tends to lose the last line's end.
        return self.cleaned_data["diff"].removesuffix("\n").encode() + b"\n"


def patch(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission, form = get_object_or_404(Mission, pk=mission_id), Diff(*fields.posted(request))
    user = cast(User, request.user)
    if form.is_valid():
        with fields.blaming(form, {"": "file" if form.cleaned_data["file"] else "diff"}):
            reason = form.cleaned_data["reason"]
            approvals.offer(mission, form.patch(), reason, user, ring=True)
            return redirect(mission)
    waiting = mission.status == Status.WAITING_APPROVAL
    if not (waiting or form.is_bound):
        return redirect(mission)
    failure = waiting and rounds.failed_attempt(mission).detail
    logs = review.failing_logs(mission) if waiting else {}
    return fields.form_page(request, "patch", form, mission=mission, failure=failure, logs=logs)

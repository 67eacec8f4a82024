from typing import Any, cast
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from evidence.errors import Conflict
from missions.admin.listing import Record, code, column, link
from missions.models import Approval, Mission, Status
from missions.repair import approvals, deciding, review, rounds
from missions.templatetags.workbench import badge, when

A_PAGE = 10


class Decision(forms.Form):
    choice = forms.ChoiceField(choices=[("approve", "approve"), ("reject", "reject")])
    action_hash = forms.CharField()
    comment = forms.CharField(required=False, max_length=2000)


def _case(request: HttpRequest, approval: Approval) -> dict[str, object]:
    mission, pending = approval.mission, approval.status == Approval.Status.PENDING
    return {
        "review": review.of(approval),
        "own": pending and deciding.barred_as_author(approval, cast(User, request.user)),
        "round": mission.tasks.filter(created_at__lte=approval.task.created_at).count() - 1,
        "failure": pending and rounds.failed_attempt(mission).detail,
        "logs": review.failing_logs(mission) if pending else {},
    }


def _with_details() -> QuerySet[Approval]:
    return Approval.objects.select_related("mission", "task", "offered_by", "decided_by_account")


def pending(request: HttpRequest) -> HttpResponse:
    waiting = _with_details().filter(status=Approval.Status.PENDING).order_by("expires_at")
    page = Paginator(waiting, A_PAGE).get_page(request.GET.get("page"))
    undiffed = Mission.objects.filter(status=Status.WAITING_APPROVAL).exclude(
        approvals__status=Approval.Status.PENDING
    )
    context = {
        "page": page,
        "cases": [_case(request, approval) for approval in page],
        "undiffed": undiffed.only("title", "waits_until").order_by("waits_until")[:20],
    }
    return render(request, "desk/pending.html", context)


@require_POST
def decide(request: HttpRequest, approval_id: UUID) -> HttpResponse:
    approval, form = get_object_or_404(Approval, pk=approval_id), Decision(request.POST)
    user, again = cast(User, request.user), ("admin:missions_approval_change", approval_id)
    if not form.is_valid():
        messages.error(request, _("Choose Approve or Reject. A comment may have 2,000 characters."))
        return redirect(*again)
    given = form.cleaned_data
    try:
        approved = given.pop("choice") == "approve"
        approvals.decide(
            approval, user, approved=approved, decided_by=user.username, ring=True, **given
        )
    except Conflict as conflict:
        messages.error(request, str(conflict))
        return redirect(*again)
    return redirect(approval.mission)


class Decisions(Record):
    heading = _("Decisions")
    when_empty = _("Every diff that is offered stays here, with the decision on it.")
    ordering = ["-requested_at"]
    search_fields = ["mission__title", "^action_hash", "decided_by"]
    list_select_related = ["mission"]
    list_display = [
        column(_("Diff"), lambda approval: code(approval.action_hash[:12])),
        column(_("Mission"), lambda approval: link(approval.mission)),
        column(_("Risk"), lambda approval: badge(approval.risk_level)),
        column(_("State"), lambda approval: badge(approval.status), "status"),
        column(_("Decided by"), lambda approval: approval.decided_by or "—"),
        column(_("Offered"), lambda approval: when(approval.requested_at), "requested_at"),
    ]

    def change_view(self, request: HttpRequest, object_id: str, *_: Any, **__: Any) -> HttpResponse:
        if request.method == "POST":
            raise PermissionDenied
        if (approval := self.get_object(request, object_id)) is None:
            raise Http404
        return render(request, "desk/approval.html", {"case": _case(request, approval)})

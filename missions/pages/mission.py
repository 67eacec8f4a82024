"""One mission, live or as of any event in its log."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from evidence.moments import Moment
from missions import presentation, reruns, story
from missions.models import Approval, Attempt, Mission, Operation, Task
from missions.pages import claims, outputs
from missions.repair import review

SENTENCES = {
    "READY": _("The mission waits for a worker."),
    "RUNNING": _("The experiment is running, offline, in a sandbox."),
    "WAITING_APPROVAL": _("The run did not pass. A repair needs a person."),
    "VERIFYING": _("The evidence is being sealed into a signed bundle."),
    "CANCELLING": _("The experiment is being stopped."),
    "CANCELLED": _("The mission was stopped before it reached a verdict."),
    "VERIFIED": _("The code, as published, gives the claimed numbers."),
    "VERIFIED_WITH_PATCH": _(
        "The code gives the claimed numbers, but only with an approved patch."
    ),
    "NOT_REPRODUCED": _("The code ran cleanly, but at least one number differs from the claim."),
    "INCONCLUSIVE": _("The run gave no sound number, so the claims are neither met nor refuted."),
}
_PURPOSES: dict[str, Any] = {
    Attempt.Purpose.PROPOSE: _("Asking a model for a diff"),
    Attempt.Purpose.CLOSE: _("Closing the repair"),
}


def _attempts(mission: Mission) -> dict[str, dict[str, Any]]:
    """Each attempt's task, and what to call it."""
    named, rounds = {}, dict[UUID, int]()
    for attempt in Attempt.objects.filter(task__mission=mission).select_related("task"):
        number = rounds.setdefault(attempt.task_id, len(rounds))
        patched = attempt.task.task_type == Task.Type.REPAIR_CANDIDATE
        run = _("Run with patch %s") % number if patched else _("Run as published")
        named[str(attempt.pk)] = {
            "task": attempt.task_id,
            "label": _PURPOSES.get(attempt.purpose, run),
        }
    return named


def _outputs(
    mission: Mission, told: story.Story, attempts: dict[str, dict[str, Any]], asked: str
) -> dict[str, object]:
    """The runs that have ended by now, and the files of one: by default the latest task's first."""
    ended = {
        (attempts[chapter.row_id]["task"], repeat): attempts[chapter.row_id]["label"]
        for chapter in told.chapters.values()
        for repeat in chapter.runs
    }
    done = Operation.objects.filter(
        task__mission=mission, kind=Operation.Kind.SANDBOX_RUN, state=Operation.State.DONE
    ).order_by("-task__created_at", "repeat")
    runs = {
        key: (ended[task, repeat], repeat)
        for key, task, repeat in done.values_list("key", "task", "repeat")
        if (task, repeat) in ended
    }
    if not runs:
        return {}
    key = asked if asked in runs else next(iter(runs))
    return {"runs": runs, "key": key, "files": outputs.files_of(done.get(pk=key))}


@require_safe
def page(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    moment = Moment.of(request, mission_id)
    mission = get_object_or_404(Mission.objects.select_related("image"), pk=mission_id)
    told = story.fold(moment.events.filter(kind__in=story.KINDS))
    attempts = _attempts(mission)
    offered = [chapter for chapter in told.chapters.values() if chapter.is_approval]
    latest = offered[-1] if offered else None
    approvals = Approval.objects.select_related("decided_by_account")
    results = presentation.claim_results(mission) if told.verdict else None
    context = {
        "mission": mission,
        "spec": mission.spec,
        "moment": moment,
        "story": told,
        "sentence": SENTENCES.get(told.standing, ""),
        "claims": claims.table(mission.spec.claims, results, mission.quotes),
        "chapters": [(each, attempts.get(each.row_id)) for each in told.chapters.values()],
        "diff": latest,
        "review": latest and review.of(approvals.get(pk=latest.row_id)),
        "outputs": _outputs(mission, told, attempts, request.GET.get("run", "")),
        "checks": told.verdict and claims.checks(mission.checks),
        "repairable": reruns.repairable(mission),
    }
    return render(request, "missions/mission.html", context)

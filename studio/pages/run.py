"""One run, live or as of any event in its log."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from evidence import store
from evidence.moments import Moment
from studio.answers.checking import claim_of, objections_to
from studio.answers.report import Report
from studio.models import Run
from studio.pages import handoff, overview, prose
from studio.pages.models import DryRun
from studio.pages.screen import Screen, screen_at
from studio.proposals.document import has_proposal

MOST_LISTED = 40
CONTEXT_CHARACTERS = 900
SENTENCES = {
    "QUEUED": _("The run waits for a worker."),
    "RUNNING": _("The team is at work."),
    "WAITING_INPUT": _("The team needs your answer to go on."),
    "SUCCEEDED": _("Every stage did its work."),
    "DEGRADED": _("There is an answer, but part of the work was lost."),
    "FAILED": _("The run ended without an answer."),
    "CANCELLED": _("The run was stopped before its end."),
}


def _team_at_work(screen: Screen, moment: Moment) -> dict[str, Any]:
    return {
        "moment": moment,
        "screen": screen,
        "run": screen.state,
        "report": Report(moment.run_id, screen.state),
        "canvas": overview.drawn(screen),
        "lanes": overview.lanes(screen),
        "talk": screen.talk[-MOST_LISTED:],
    }


def _answer(screen: Screen, report: Report) -> dict[str, Any]:
    state = screen.state
    if not report.draft:
        latest = screen.writing or (state.drafts[-1].text if state.drafts else "")
        return {"unfinished": latest and prose.unfinished(latest, report)}
    return {
        "answer": prose.answer(report),
        "objections": [
            (each.start, claim_of(each.text), objections_to(each, state))
            for each in report.unsupported
        ],
    }


@require_safe
def page(request: HttpRequest, run_id: UUID) -> HttpResponse:
    moment = Moment.of(request, get_object_or_404(Run, pk=run_id).id)
    with screen_at(moment) as screen:
        context = _team_at_work(screen, moment)
        state, report = screen.state, context["report"]
        uncited = [each for name, each in state.sources.items() if name not in report.references]
        context |= {
            **_answer(screen, report),
            "sentence": SENTENCES[state.status],
            "uncited": uncited[:MOST_LISTED],
            "uncited_count": len(uncited),
            "proposing": state.proposing,
            "has_proposal": has_proposal(state),
            "results": handoff.results(run_id) if has_proposal(state) else [],
        }
        return render(request, "studio/run.html", context)


@require_safe
def dry_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    moment = Moment.of(request, get_object_or_404(DryRun, pk=run_id).id)
    with screen_at(moment) as screen:
        return render(request, "studio/dry_run.html", _team_at_work(screen, moment))


@require_safe
def stored_page(request: HttpRequest, run_id: UUID, name: str) -> HttpResponse:
    """A source by its id, or the source of a quote, with that quote highlighted."""
    with screen_at(Moment.of(request, get_object_or_404(Run, pk=run_id).id)) as screen:
        quote, question = screen.state.quotes.get(name), screen.state.created.question
        source = screen.state.sources.get(quote.source if quote else name)
    if source is None:
        raise Http404
    text = store.read_bytes(source.sha256).decode()
    start, end = (quote.start, quote.end) if quote else (0, 0)
    before, after = text[:start], text[end:]
    context = {"run_id": run_id, "question": question, "source": source, "quote": text[start:end]}
    if "HX-Request" not in request.headers:
        return render(request, "studio/source.html", context | {"before": before, "after": after})
    near = {
        "before": "…" * (start > CONTEXT_CHARACTERS) + before[-CONTEXT_CHARACTERS:],
        "after": after[:CONTEXT_CHARACTERS] + "…" * (len(after) > CONTEXT_CHARACTERS),
    }
    return render(request, "studio/excerpt.html", context | near)

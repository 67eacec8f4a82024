"""The list of runs, and the form that starts one."""

from typing import Any

from django import forms
from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from evidence.errors import Refusal
from missions.pages import fields
from missions.templatetags.workbench import state
from studio import runs
from studio.llm.routes import routes_for
from studio.models import Run, Status
from studio.pages import usage
from studio.pages.forms import form_page
from studio.teams.levels import DEFAULT_LEVEL, levels, team_for, without_search
from studio.teams.models import StoredTeam
from studio.teams.stored import named
from studio.tools.reader import MAX_FILE_BYTES, read_upload

A_PAGE = 30
_LEVELS = {
    "quick": _("A planner, a researcher and a writer. Not fact-checked."),
    "verified": _("Adds a reviewer, who checks each cited sentence and can send the draft back."),
    "deep": _("A lead and three researchers at once, then a writer and a reviewer."),
    "proposal": _("Literature, a panel of reviewers, and an experiment to hand to Forge."),
}
_BLAME = {"question": "question", "files": "attachments", "max_cost_usd": "max_cost_usd"}


class Search(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    state = forms.ChoiceField(
        required=False,
        choices=[("", _("Any state")), *((name, state(name).label) for name in Status.values)],
        widget=forms.Select({"aria-label": _("State")}),
    )

    def runs(self) -> QuerySet[Run]:
        self.is_valid()
        words = [Q(question__icontains=word) for word in self.cleaned_data.get("q", "").split()]
        wanted = self.cleaned_data.get("state")
        return Run.objects.filter(*words, Q(status=wanted) if wanted else Q())


def _obstacle() -> str:
    """Why no run could start, if none could."""
    try:
        routes_for(team_for(DEFAULT_LEVEL).agents[0])
    except Refusal as refusal:
        return str(refusal)
    return ""


@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    search = Search(request.GET)
    page = Paginator(search.runs().order_by("-created_at"), A_PAGE).get_page(
        request.GET.get("page")
    )
    costs = usage.costs([run.id for run in page])
    rows = [(run, costs[run.id]) for run in page]
    context = {"page": page, "rows": rows, "search": search, "obstacle": _obstacle()}
    return render(request, "studio/list.html", context)


class _Files(forms.FileInput):
    allow_multiple_selected = True


class Attachments(fields.Upload):
    widget = _Files

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        return [fields.Upload.clean(self, file) for file in data or []]


class NewRun(forms.Form):
    question = fields.Text(
        label=_("Question"),
        help_text=_("Addresses in it are read too. The answer comes in the question's language."),
        max_length=runs.MAX_QUESTION_CHARACTERS,
        widget=forms.Textarea({"rows": "4", "autofocus": True}),
    )
    level = forms.ChoiceField(label=_("Team"))
    attachments = Attachments(
        MAX_FILE_BYTES,
        label=_("Attachments"),
        help_text=_("PDF, HTML or text: up to 20 files, 100 MB in all."),
        required=False,
    )
    search = forms.BooleanField(
        label=_("Search the web and scholarly catalogues"),
        help_text=_("No model that writes a query sees your attachments."),
        required=False,
        initial=True,
    )
    max_cost_usd = forms.FloatField(label=_("Cost cap, in US dollars"), required=False)

    def start(self) -> Run:
        asked = self.cleaned_data
        team = named(asked["level"])
        try:
            files = [read_upload(file.read(), file.name) for file in asked["attachments"]]
        except Refusal as refusal:
            raise Refusal(f"files: {refusal}") from None
        team = team if asked["search"] else without_search(team)
        run = runs.create(asked["question"], team, files, asked["max_cost_usd"])
        runs.enqueue(run.id)
        return run


def new_run(request: HttpRequest) -> HttpResponse:
    initial = {
        "level": request.GET.get("level", DEFAULT_LEVEL),
        "question": request.GET.get("question", ""),
        "max_cost_usd": settings.FORGE_RUN_COST_USD,
    }
    form: Any = NewRun(*fields.posted(request), initial=initial)
    offered = {name: _LEVELS.get(name, "") for name in levels()} | {
        team.name: ", ".join(member["name"] for member in team.members)
        for team in StoredTeam.objects.order_by("name")
    }
    form.fields["level"].choices = [(name, name) for name in offered]
    if form.is_valid():
        with fields.blaming(form, _BLAME):
            return redirect("studio-run", form.start().id)
    records = usage.records()
    choices = [(name, about, records.get(name)) for name, about in offered.items()]
    return form_page(
        request, "new", form, choices=choices, obstacle=not form.errors and _obstacle()
    )

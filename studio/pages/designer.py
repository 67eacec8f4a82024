"""The workflow designer: a row for each member, and the graph that they make."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe

from evidence.errors import BadInput
from studio.pages import canvas, dry_run
from studio.pages.forms import Name
from studio.pages.models import DryRun
from studio.teams import stored as teams
from studio.teams.levels import DEFAULT_LEVEL, levels
from studio.teams.models import StoredTeam
from studio.teams.schema import Agent, Team
from studio.teams.stored import Member

MOST_MEMBERS = 30


class TeamName(forms.Form):
    name = Name(label=_("The team's name"))

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        stored = not self.fields["name"].disabled and StoredTeam.objects.filter(name=name).exists()
        if stored or name in levels():
            raise forms.ValidationError(_("That name is taken."))
        return name


class Row(forms.Form):
    """Rows point at each other by key, so that renaming a member breaks no arrow."""

    use_required_attribute = False
    name = Name(label=_("Name"))
    agent = forms.ChoiceField(label=_("Agent"))
    after = forms.MultipleChoiceField(label=_("Starts after"), required=False)
    back_to = forms.ChoiceField(label=_("May send work back to"), required=False)
    times = forms.IntegerField(label=_("Times"), min_value=1, max_value=5)


def _as_typed(members: Sequence[Member]) -> QueryDict:
    data, keys = QueryDict(mutable=True), {m["name"]: str(at) for at, m in enumerate(members)}
    for member in members:
        key = keys[member["name"]]
        data.appendlist("row", key)
        typed = {**member, "back_to": keys.get(member["back_to"], "")}
        for field in ("name", "agent", "back_to", "times"):
            data[f"{key}-{field}"] = str(typed[field])
        data.setlist(f"{key}-after", [keys[name] for name in member["after"]])
    return data


class Design:
    def __init__(self, data: QueryDict, agents: Mapping[str, Agent]) -> None:
        self.data, self.agents = data.copy(), agents
        keys = [key for key in data.getlist("row") if key.isdecimal() and len(key) < 9]
        self.keys = list(dict.fromkeys(keys))[:MOST_MEMBERS]
        if data.get("remove") in self.keys:
            self.keys.remove(str(data["remove"]))
        if "add" in data and len(self.keys) < MOST_MEMBERS:
            self._add()
        self.rows = [self._row(key) for key in self.keys]

    def _add(self) -> None:
        key = str(max(map(int, self.keys), default=0) + 1)
        self.keys.append(key)
        researcher = next(name for name, a in self.agents.items() if a.role == "researcher")
        typed = {"name": f"member-{key}", "agent": researcher, "times": "1"}
        self.data.update({f"{key}-{field}": value for field, value in typed.items()})

    def _row(self, key: str) -> Row:
        others = {each: self.data.get(f"{each}-name", "") for each in self.keys if each != key}
        # An arrow goes with the member that it pointed at.
        for field in (f"{key}-after", f"{key}-back_to"):
            self.data.setlist(field, [each for each in self.data.getlist(field) if each in others])
        row: Any = Row(self.data, prefix=key)
        row.fields["agent"].choices = [(name, name) for name in self.agents]
        row.fields["after"].choices = [*others.items()]
        row.fields["back_to"].choices = [("", "—"), *others.items()]
        return row

    def members(self) -> list[Member]:
        if not all(row.is_valid() for row in self.rows):
            row = next(row for row in self.rows if row.errors)
            field, errors = next(iter(row.errors.items()))
            raise BadInput(f"{row['name'].value() or '?'} · {row[field].label}: {errors[0]}")
        typed = {str(row.prefix): row.cleaned_data for row in self.rows}
        return [
            Member(
                name=own["name"],
                agent=own["agent"],
                after=[typed[key]["name"] for key in own["after"]],
                back_to=own["back_to"] and typed[own["back_to"]]["name"],
                times=own["times"],
            )
            for own in typed.values()
        ]


def _drawn(members: Sequence[Member], agents: Mapping[str, Agent]) -> canvas.Canvas:
    cards, arrows = [], []
    for member in members:
        name, agent = member["name"], agents[member["agent"]]
        facts = [f"{agent.model} · {agent.effort}", ", ".join(agent.tools)]
        cards.append(canvas.Card(name, agent.role, facts=facts))
        arrows += [canvas.Arrow(source, name) for source in member["after"]]
        if member["back_to"]:
            label = _("at most %s×") % member["times"]
            arrows.append(canvas.Arrow(name, member["back_to"], back=True, label=label))
    return canvas.laid_out(cards, arrows)


def _starting_point(request: HttpRequest, stored: StoredTeam | None) -> QueryDict:
    asked = request.GET.get("from", "")
    members = stored.members if stored else None
    members = members or teams.members_of_level(asked if asked in levels() else DEFAULT_LEVEL)
    return _as_typed(members)


def _designed(request: HttpRequest, stored: StoredTeam | None, data: QueryDict) -> HttpResponse:
    agents, action = teams.all_agents(), data.get("action")
    design, name = Design(data, agents), stored.name if stored else data.get("name", "")
    naming = TeamName(data if action == "save" else None, initial={"name": name})
    naming.fields["name"].disabled = bool(stored)
    context: dict[str, Any] = {"stored": stored, "naming": naming, "design": design}
    team: Team | None = None
    try:
        members = design.members()
        context["canvas"] = _drawn(members, agents)
        team = teams.assembled(str(name).strip()[:40], members, agents)
    except BadInput as refusal:
        context["fault"] = str(refusal)
    if team and action == "dry-run":
        return redirect("studio-dry-run", dry_run.simulate(team, members).id)
    if team and naming.is_valid():
        name = naming.cleaned_data["name"]
        StoredTeam.objects.update_or_create(name=name, defaults={"members": members})
        messages.success(request, _("%s is saved.") % name)
        return redirect("studio-teams")
    template = "studio/design.html" if "HX-Request" in request.headers else "studio/designer.html"
    return render(request, template, context, status=422 if action else 200)


def designer(request: HttpRequest, name: str = "") -> HttpResponse:
    stored = get_object_or_404(StoredTeam, name=name) if name else None
    data = request.POST if request.method == "POST" else _starting_point(request, stored)
    return _designed(request, stored, data)


def after_dry_run(request: HttpRequest, run_id: UUID) -> HttpResponse:
    """The design that was tried, saved or not."""
    tried, name = get_object_or_404(DryRun, pk=run_id), request.GET.get("name", "")
    data = _as_typed(tried.members)
    data["name"] = name
    return _designed(request, StoredTeam.objects.filter(name=name).first(), data)


@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    agents = teams.all_agents()
    own = StoredTeam.objects.order_by("name")
    context = {
        "own": {team.name: _drawn(team.members, agents) for team in own},
        "levels": {name: _drawn(teams.members_of_level(name), agents) for name in levels()},
    }
    return render(request, "studio/teams.html", context)


@require_POST
def delete(request: HttpRequest, name: str) -> HttpResponse:
    get_object_or_404(StoredTeam, name=name).delete()
    return redirect("studio-teams")

"""The agent builder."""

from typing import Any, get_args

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST, require_safe
from pydantic import ValidationError

from missions.pages import fields
from studio.llm.routes import PROVIDERS
from studio.pages.forms import Name, form_page
from studio.teams import stored as teams
from studio.teams.models import StoredAgent
from studio.teams.schema import Agent, Effort, Role, Tool
from studio.templatetags.studio import role_name

_EFFORTS = {"low": _("Low"), "medium": _("Medium"), "high": _("High")}
_TOOLS = {
    "search": _("search: the web"),
    "papers": _("papers: scholarly catalogues"),
    "read": _("read: pages, PDFs and attached files"),
    "ask": _("ask: a question to a teammate"),
}


class AgentForm(forms.Form):
    name = Name(label=_("Name"))
    role = forms.ChoiceField(
        label=_("Role"),
        help_text=_("The role fixes what the agent does, and the form of its reply."),
        choices=lambda: [(role, role_name(role)) for role in get_args(Role)],
    )
    prompt = fields.Text(
        label=_("Instructions"),
        help_text=_("Its manner and focus: what to prefer, and what to watch for."),
        max_length=20_000,
        widget=forms.Textarea({"rows": "7"}),
    )
    tools = forms.MultipleChoiceField(
        label=_("Tools"),
        help_text=_("A researcher can use all four, a writer ask, a librarian papers and read."),
        choices=[(tool, _TOOLS.get(tool, tool)) for tool in get_args(Tool)],
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    model = forms.RegexField(
        rf"^(fast|strong|({'|'.join(PROVIDERS)}):\S+)$",
        label=_("Model"),
        help_text=_("fast, strong, or provider:model. FORGE_MODEL, if set, overrides it."),
        error_messages={"invalid": _("Write fast, strong, or a name such as openai:qwen3.")},
        max_length=200,
        strip=True,
        widget=fields.line(),
    )
    effort = forms.ChoiceField(
        label=_("Effort"), choices=[(effort, _EFFORTS[effort]) for effort in get_args(Effort)]
    )
    max_tokens = forms.IntegerField(label=_("Tokens in a reply"))
    source_tokens = forms.IntegerField(label=_("Tokens of sources in a prompt"))
    rounds = forms.IntegerField(label=_("Rounds of research"))
    pages = forms.IntegerField(label=_("Pages to open at first"))
    skims = forms.BooleanField(
        label=_("Let code pick the quotes"),
        help_text=_("A researcher then calls its model only if the first pages fall short."),
        required=False,
    )

    def clean_name(self) -> str:
        name = self.cleaned_data["name"]
        if not self.fields["name"].disabled and StoredAgent.objects.filter(name=name).exists():
            raise forms.ValidationError(_("That name is taken."))
        return name

    def clean(self) -> dict[str, Any]:
        if not self.errors:
            try:
                self.agent = Agent(**self.cleaned_data)
            except ValidationError as error:
                place = error.errors()[0]["loc"]
                self.add_error(str(place[0]) if place else None, teams.reason(error))
        return self.cleaned_data


@require_safe
def listing(request: HttpRequest) -> HttpResponse:
    context = {"own": teams.stored_agents(), "built_in": teams.built_in_agents()}
    return render(request, "studio/agents.html", context)


def builder(request: HttpRequest, name: str = "") -> HttpResponse:
    known = teams.all_agents()
    if name and name not in known:
        raise Http404
    start = known.get(name or request.GET.get("from", ""))
    blank = Agent(name="new", role="researcher", prompt="", tools=("search", "papers", "read"))
    form = AgentForm(*fields.posted(request), initial=dict(start or blank) | {"name": name})
    form.fields["name"].disabled = bool(name)
    if form.is_valid():
        with fields.blaming(form, {}):
            teams.save_agent(form.agent)
            messages.success(request, _("%s is saved.") % form.agent.name)
            return redirect("studio-agents")
    return form_page(request, "agent", form, name=name, teams=teams.teams_with(name))


@require_POST
def delete(request: HttpRequest, name: str) -> HttpResponse:
    teams.delete_agent(name)
    return redirect("studio-agents")

from typing import Any

from django.contrib.auth.decorators import login_required
from django.urls import include, path
from rest_framework.authentication import SessionAuthentication
from rest_framework.views import APIView

from studio import api
from studio.pages import actions, agents, designer, handoff, providers, run, starting
from studio.proposals import api as proposals


def _download(view: type[APIView]) -> Any:
    """What the API gives, for a signed-in browser."""
    return login_required(view.as_view(authentication_classes=[SessionAuthentication], schema=None))


_one_run = [
    path("", run.page, name="studio-run"),
    path("sources/<slug:name>/", run.stored_page, name="studio-source"),
    path("cancel", actions.cancel, name="studio-cancel"),
    path("clarify", actions.clarify, name="studio-clarify"),
    path("route", actions.choose_route, name="studio-route"),
    path("fork/", actions.fork, name="studio-fork"),
    path("answer.md", _download(api.Markdown), name="studio-markdown"),
    path("references.bib", _download(api.BibTeX), name="studio-bibtex"),
    path("proposal.json", _download(proposals.Proposal), name="studio-proposal"),
    path("handoff/", handoff.complete, name="studio-handoff"),
    path("handoff/<uuid:completion_id>/", handoff.resolving, name="studio-resolving"),
    path("handoff/<uuid:completion_id>/confirm/", handoff.confirm, name="studio-confirm"),
]
urlpatterns = [
    path("", starting.listing, name="studio"),
    path("new/", starting.new_run, name="studio-new"),
    path("runs/<uuid:run_id>/", include(_one_run)),
    path("results/<uuid:mission_id>", _download(proposals.VerifiedResult), name="studio-result"),
    path("agents/", agents.listing, name="studio-agents"),
    path("agents/<slug:name>/", agents.builder, name="studio-agent"),
    path("agents/<slug:name>/delete", agents.delete, name="studio-agent-delete"),
    path("builder/", agents.builder, name="studio-builder"),
    path("teams/", designer.listing, name="studio-teams"),
    path("teams/<slug:name>/", designer.designer, name="studio-team"),
    path("teams/<slug:name>/delete", designer.delete, name="studio-team-delete"),
    path("designer/", designer.designer, name="studio-designer"),
    path("dry-runs/<uuid:run_id>/", run.dry_run, name="studio-dry-run"),
    path("dry-runs/<uuid:run_id>/design/", designer.after_dry_run, name="studio-dry-design"),
    path("providers/", providers.page, name="studio-providers"),
]

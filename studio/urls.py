from django.urls import include, path

from studio import api
from studio.proposals import api as proposals

urlpatterns = [
    path("studio/schedules/", include("studio.schedules.urls")),
    path("studio/", include("studio.pages.urls")),
    path("api/research", api.Runs.as_view()),
    path("api/research/<uuid:run_id>", api.RunDetail.as_view()),
    path("api/research/<uuid:run_id>/trace", api.Trace.as_view()),
    path("api/research/<uuid:run_id>/cancel", api.Cancel.as_view()),
    path("api/research/<uuid:run_id>/answer.md", api.Markdown.as_view()),
    path("api/research/<uuid:run_id>/references.bib", api.BibTeX.as_view()),
    path("api/research/<uuid:run_id>/clarification", proposals.Clarification.as_view()),
    path("api/research/<uuid:run_id>/route", proposals.Route.as_view()),
    path("api/research/<uuid:run_id>/fork", proposals.Fork.as_view()),
    path("api/research/<uuid:run_id>/proposal", proposals.Proposal.as_view()),
    path("v1/proposals/handoff", proposals.Handoff.as_view()),
    path("v1/missions/<uuid:mission_id>/verified-result", proposals.VerifiedResult.as_view()),
]

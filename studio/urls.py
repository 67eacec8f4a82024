from django.urls import path

from studio import api

urlpatterns = [
    path("api/research", api.Runs.as_view()),
    path("api/research/<uuid:run_id>", api.RunDetail.as_view()),
    path("api/research/<uuid:run_id>/trace", api.Trace.as_view()),
    path("api/research/<uuid:run_id>/cancel", api.Cancel.as_view()),
    path("api/research/<uuid:run_id>/answer.md", api.Markdown.as_view()),
    path("api/research/<uuid:run_id>/references.bib", api.BibTeX.as_view()),
]

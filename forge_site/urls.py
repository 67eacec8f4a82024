from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from forge_site import admin, schemas, views

urlpatterns = [
    path("", include("missions.urls")),
    path("", include("studio.urls")),
    path("", RedirectView.as_view(pattern_name="missions")),
    path("admin/", admin.site.urls),
    path("", include("forge_site.status.urls")),
    path("", include("forge_site.access.urls")),
    path("language", login_not_required(set_language), name="language"),
    path("static/<path:path>", views.static_file),
    path("v1/openapi.json", schemas.OpenApi.as_view()),
    path("v1/schemas/<str:name>.json", schemas.JsonSchema.as_view()),
]
handler403 = views.forbidden
handler404 = views.not_found
handler500 = views.failed

from django.urls import path

from forge_site.status import views

urlpatterns = [
    path("healthz", views.health),
    path("status/", views.page, name="status"),
    path("status/balance", views.read_balance, name="read-balance"),
    path("api/status", views.Status.as_view()),
    path("metrics", views.Metrics.as_view()),
]

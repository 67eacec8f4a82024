from django.urls import path

from forge_site.status import views

urlpatterns = [
    path("healthz", views.health),
    path("status/", views.page, name="status"),
    path("status/balance", views.read_balance, name="read-balance"),
    path("status/dead-letters/<slug:subject_id>/requeue", views.requeue, name="requeue"),
    path("status/dead-letters/<slug:subject_id>/dismiss", views.dismiss, name="dismiss"),
    path("api/status", views.Status.as_view()),
    path("metrics", views.Metrics.as_view()),
]

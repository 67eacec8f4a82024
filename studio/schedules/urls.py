from django.urls import path

from studio.schedules import forms, views

urlpatterns = [
    path("", views.listing, name="schedules"),
    path("new/question/", views.new, {"kind": forms.Question}, name="schedule-question"),
    path("new/mission/", views.new, {"kind": forms.Rerun}, name="schedule-mission"),
    path("<uuid:schedule_id>/", views.detail),
    path("<uuid:schedule_id>/edit/", views.edit, name="schedule-edit"),
    path("<uuid:schedule_id>/pause", views.pause, {"paused": True}),
    path("<uuid:schedule_id>/resume", views.pause, {"paused": False}),
    path("<uuid:schedule_id>/run", views.run_now),
    path("<uuid:schedule_id>/delete", views.delete),
]

from django.urls import include, path

from missions.api import missions, preparations, repair

urlpatterns = [
    path("v1/missions", missions.Missions.as_view()),
    path("v1/missions/<uuid:mission_id>", missions.OneMission.as_view()),
    path("v1/missions/<uuid:mission_id>/events", missions.Events.as_view()),
    path("v1/missions/<uuid:mission_id>/cancel", missions.Cancel.as_view()),
    path("v1/missions/<uuid:mission_id>/bundle", missions.Bundle.as_view()),
    path("v1/missions/<uuid:mission_id>/patch", repair.Patch.as_view()),
    path("v1/approvals/<uuid:approval_id>/decide", repair.Decide.as_view(), name="api-decide"),
    path("v1/approvals/<uuid:approval_id>/diff", repair.Diff.as_view()),
    path("v1/approvals/<uuid:approval_id>/patch", repair.Mail.as_view()),
    path("v1/papers", preparations.Papers.as_view()),
    path("v1/images", preparations.Images.as_view()),
    path("v1/specs/freeze", preparations.Freeze.as_view()),
    path("v1/preparations/<uuid:preparation_id>", preparations.OnePreparation.as_view()),
    path("missions/", include("missions.pages.urls")),
]

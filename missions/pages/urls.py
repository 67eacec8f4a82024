from django.urls import include, path

from missions.pages import actions, checking, downloads, listing, mission, outputs, starting

_one_mission = [
    path("", mission.page, name="mission"),
    path("cancel", actions.cancel, name="mission-cancel"),
    path("rerun", actions.rerun, name="mission-rerun"),
    path("repair/", actions.repair, name="mission-repair"),
    path("patch/", actions.patch, name="mission-patch"),
    path("bundle", downloads.bundle, name="mission-bundle"),
    path("export", downloads.export, name="mission-export"),
    path("spec.json", downloads.spec, name="mission-spec"),
    path("claims.csv", downloads.claims, name="mission-claims"),
    path("runs/<str:key>/<path:name>", outputs.file, name="mission-file"),
    path("compare/", checking.choose, name="mission-choose"),
    path("compare/<uuid:other_id>/", checking.compare, name="mission-compare"),
]
urlpatterns = [
    path("", listing.missions, name="missions"),
    path("new/", starting.guided, name="new"),
    path("new/spec/", starting.from_spec, name="new-spec"),
    path("new/example", starting.example, name="new-example"),
    path("new/<uuid:preparation_id>/", starting.progress, name="new-progress"),
    path("new/<uuid:preparation_id>/claims/", starting.pick, name="new-claims"),
    path("new/<uuid:preparation_id>/pins/", starting.confirm, name="new-pins"),
    path("verify/", checking.verify_bundle, name="verify"),
    path("patches/<uuid:approval_id>", downloads.mail, name="approval-mail"),
    path("<uuid:mission_id>/", include(_one_mission)),
]

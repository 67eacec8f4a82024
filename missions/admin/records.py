import json

from django.template.defaultfilters import filesizeformat
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from evidence.bundle.contents import pretty
from missions.admin.listing import Record, block, code, column, link
from missions.models import Image, Mission
from missions.templatetags.workbench import badge, copyable, when


def _standing(mission: Mission) -> str:
    return render_to_string("missions/standing.html", {"mission": mission})


def _packages(image: Image) -> str:
    return block("\n".join(f"{package['name']} {package['version']}" for package in image.packages))


class Specs(Record):
    heading = _("Specs")
    when_empty = _("Each mission's spec is kept here, as submitted and as frozen.")
    ordering = ["-created_at"]
    search_fields = ["title", "^spec_sha256"]
    list_display = [
        column(_("SHA-256"), lambda mission: code(mission.spec_sha256[:12])),
        column(_("Mission"), link, "title"),
        column(_("State"), _standing),
        column(_("Submitted"), lambda mission: when(mission.created_at), "created_at"),
    ]
    details = [
        column(_("Frozen spec"), lambda mission: block(pretty(json.loads(mission.frozen_spec)))),
        column(_("As submitted"), lambda mission: block(mission.submitted_spec)),
    ]


class Papers(Record):
    heading = _("Papers")
    when_empty = _("A paper is registered when you start a mission with it.")
    ordering = ["-created_at"]
    search_fields = ["name", "^sha256", "^artifact_id"]
    list_display = [
        column(_("Name"), lambda paper: paper.name, "name"),
        column(_("SHA-256"), lambda paper: copyable(paper.sha256, 12)),
        column(_("Pages with text"), lambda paper: paper.page_count, "page_count"),
        column(_("Added"), lambda paper: when(paper.created_at), "created_at"),
    ]
    details = [
        column(_("Id"), lambda paper: copyable(paper.artifact_id)),
        column(_("Extraction"), lambda paper: code(paper.extraction_profile)),
    ]


class Images(Record):
    heading = _("Images")
    when_empty = _("An image is built when a mission first needs its environment.")
    ordering = ["-created_at"]
    search_fields = ["label", "digest"]
    list_display = [
        column(_("Name"), lambda image: image.label, "label"),
        column(_("Digest"), lambda image: copyable(image.digest, 19)),
        column(_("Platform"), lambda image: image.platform),
        column(_("Size"), lambda image: filesizeformat(image.size), "size"),
        column(_("Added"), lambda image: when(image.created_at), "created_at"),
    ]
    details = [column(_("Packages"), _packages)]


class Ledger(Record):
    heading = _("Ledger")
    when_empty = _("Every sandbox run, candidate commit and seal will have a row here.")
    ordering = ["-created_at"]
    search_fields = ["^key", "task__mission__title"]
    list_select_related = ["task__mission"]
    list_display = [
        column(_("Kind"), lambda operation: code(operation.kind), "kind"),
        column(_("Mission"), lambda operation: link(operation.task.mission)),
        column(_("State"), lambda operation: badge(operation.state), "state"),
        column(_("Broker"), lambda operation: operation.broker or "—"),
        column(_("Started"), lambda operation: when(operation.created_at), "created_at"),
    ]
    details = [
        column(_("Key"), lambda operation: copyable(operation.key)),
        column(_("Result"), lambda operation: block(pretty(operation.result))),
    ]


class Events(Record):
    heading = _("Events")
    when_empty = _("Missions and Studio runs log their events here.")
    ordering = ["-pk"]
    search_fields = ["^kind"]
    list_display = [
        column(_("Kind"), lambda event: code(event.kind)),
        column(_("Log"), lambda event: copyable(event.log_id, 8)),
        column(_("Number"), lambda event: event.number),
        column(_("Time"), lambda event: when(event.at)),
    ]
    details = [column(_("Data"), lambda event: block(pretty(event.data)))]

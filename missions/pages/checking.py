"""Verifying a bundle that is dropped on the page, and comparing two missions."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from evidence.bundle import comparison
from evidence.bundle.contents import Contents, read_contents
from evidence.bundle.errors import Altered
from evidence.bundle.signing import trusted_keys
from evidence.bundle.verification import verify
from missions import bundles, reports
from missions.models import Mission
from missions.pages import claims, fields
from missions.pages.listing import A_PAGE, Search
from missions.pages.mission import SENTENCES

MAX_BUNDLE_BYTES = 64 << 30
_SECTIONS = {
    "numbers": _("Numbers"),
    "pins": _("Pins"),
    "packages": _("Packages"),
    "machine": _("Machine"),
}


class Dropped(forms.Form):
    bundle = fields.Upload(
        MAX_BUNDLE_BYTES,
        label=_("Drop a bundle here, or choose one"),
        widget=forms.FileInput({"class": "drop"}),
    )
    # Only a key itself: `forge verify` also takes a file's name, which a page must not.
    trust = forms.RegexField(
        r"\A[0-9a-fA-F]{64}\Z",
        label=_("The signer's key"),
        help_text=_("From their `forge key`, by a route you trust. Your own bundles need none."),
        error_messages={"invalid": _("Expected the 64 hex digits that `forge key` prints.")},
        widget=fields.line(),
        required=False,
        strip=True,
    )


def verify_bundle(request: HttpRequest) -> HttpResponse:
    form, found = Dropped(*fields.posted(request)), dict[str, object]()
    if form.is_valid():
        file, key = form.cleaned_data["bundle"], form.cleaned_data["trust"]
        with fields.blaming(form, {"": "bundle"}):
            try:
                checked = verify(file.file, trusted_keys(settings.FORGE_HOME, [key] if key else []))
            except Altered as alteration:
                return fields.form_page(request, "verify", form, altered=str(alteration))
            contents = checked.contents
            found = {
                "checked": checked,
                "sentence": SENTENCES[contents.result.verdict],
                "claims": claims.table(
                    contents.spec.claims, contents.result.claims, contents.record.quotes
                ),
                "checks": claims.checks(checked.as_json()["checks"]),
                "facts": reports.facts(contents),
            }
    return fields.form_page(request, "verify", form, **found)


@require_safe
def choose(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission, search = get_object_or_404(Mission, pk=mission_id), Search(request.GET)
    sealed = search.missions().exclude(bundle_sha256="").exclude(pk=mission_id)
    related = list(sealed.filter(source=mission.source_id)[:A_PAGE])
    others = related + list(sealed.exclude(source=mission.source_id)[: A_PAGE - len(related)])
    context = {"mission": mission, "others": others, "search": search}
    return render(request, "missions/choose.html", context)


def _contents(mission: Mission) -> Contents:
    with bundles.opened(mission) as sealed:
        return read_contents(sealed)


@require_safe
def compare(request: HttpRequest, mission_id: UUID, other_id: UUID) -> HttpResponse:
    pair = [get_object_or_404(Mission, pk=pk) for pk in (mission_id, other_id)]
    differences = comparison.compare(*map(_contents, pair))
    sections = [(label, differences[name]) for name, label in _SECTIONS.items()]
    return render(request, "missions/compare.html", {"pair": pair, "sections": sections})

import csv
import re
import tempfile
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from missions import bundles, presentation
from missions.api import common
from missions.api.repair import mail_response
from missions.models import Approval, Mission

_COLUMNS = ["claim", "published", "observed", "unit", "result", "page", "verdict", "cautions"]


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, name) or ""}


@require_safe
def bundle(request: HttpRequest, mission_id: UUID) -> StreamingHttpResponse:
    sha256 = bundles.sealed_sha256(get_object_or_404(Mission, pk=mission_id))
    return common.download(request, sha256, f"{mission_id}.zip", "application/zip")


@require_safe
def export(request: HttpRequest, mission_id: UUID) -> StreamingHttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    # The open file outlives its folder.
    with tempfile.TemporaryDirectory(dir=settings.FORGE_SCRATCH) as folder:
        path = Path(folder, f"{mission_id}-export.zip")
        bundles.export(mission, path, with_paper=False)
        size = path.stat().st_size
        return common.streamed(request, path.open("rb"), size, path.name, "application/zip")


@require_safe
def spec(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    frozen = get_object_or_404(Mission, pk=mission_id).frozen_spec
    return HttpResponse(frozen, "application/json", headers=_saved_as(f"{mission_id}.json"))


def _cell(text: str) -> str:
    """A spreadsheet takes these first characters for a formula, unless a number follows."""
    is_number = re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", text)
    return f"'{text}" if re.match(r"\s*[-+=@]|[\t\r]", text) and not is_number else text


@require_safe
def claims(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    bundles.sealed_sha256(mission)
    headers = _saved_as(f"{mission_id}.csv")
    response = HttpResponse("\ufeff", "text/csv; charset=utf-8", headers=headers)
    # Quoted throughout: where `;` separates columns, it could otherwise start a cell of its own.
    table = csv.writer(response, quoting=csv.QUOTE_ALL)
    table.writerow(_COLUMNS)
    for claim in presentation.claim_results(mission):
        quote = mission.quotes.get(claim.name)
        page = str(quote["page"]) if quote else "not found in the paper"
        cautions = [c["message"] for c in mission.cautions if c["claim"] in (None, claim.name)]
        row = [claim.name, claim.expected_value, claim.value or "", claim.unit, claim.outcome]
        table.writerow(map(_cell, [*row, page, mission.verdict, " ".join(cautions)]))
    return response


@require_safe
def mail(request: HttpRequest, approval_id: UUID) -> HttpResponse:
    return mail_response(get_object_or_404(Approval, pk=approval_id))

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from evidence.errors import Conflict
from missions import lifecycle, presentation
from missions.api.common import download
from missions.models import Mission
from missions.plots import claims_plot


@require_safe
def mission_list(request: HttpRequest) -> HttpResponse:
    missions = Mission.objects.only("title", "status", "verdict", "created_at")
    page = Paginator(missions.order_by("-created_at"), 50).get_page(request.GET.get("page"))
    return render(request, "missions/list.html", {"page": page})


@require_safe
def mission_page(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    results = presentation.claim_results(mission)
    context = {
        "mission": mission,
        "claims": [(claim, mission.quotes.get(claim.name)) for claim in results],
        "pending": not mission.verdict,
        **claims_plot(mission.spec.claims, results),
    }
    return render(request, "missions/mission.html", context)


@require_POST
def cancel(request: HttpRequest, mission_id: UUID) -> HttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    try:
        lifecycle.cancel(mission)
    except Conflict as conflict:
        messages.error(request, str(conflict))
    return redirect(mission)


@require_safe
def bundle(request: HttpRequest, mission_id: UUID) -> StreamingHttpResponse:
    mission = get_object_or_404(Mission, pk=mission_id)
    if not mission.bundle_sha256:
        raise Http404
    return download(request, mission.bundle_sha256, f"{mission_id}.zip", "application/zip")

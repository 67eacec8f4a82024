"""Providers and tools: whether each is set up, and how it has done."""

from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from studio.llm.routes import PROVIDERS
from studio.pages import usage
from studio.services import service
from studio.tools import scholarly, web
from studio.tools.library import WEB

PERIODS = {"7": _("7 days"), "30": _("30 days"), "all": _("All time")}


def _provider(name: str) -> dict[str, object]:
    found = service(name)
    return {
        "name": name,
        "configured": bool(found.key or found.named),
        "reachable": found.reachable,
        "setting": f"{name.upper()}_API_KEY",
    }


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    period = asked if (asked := request.GET.get("days", "")) in PERIODS else "7"
    since = None if period == "all" else timezone.now() - timedelta(days=int(period))
    totals = usage.totals(since)
    used = {row["name"]: row for row in totals if not row["provider"]}
    known = {
        WEB: ("SearXNG" if settings.FORGE_SEARCH_URL else "ddgs", web.available()),
        **{name: (_("Papers"), service(name).reachable) for name in scholarly.SERVICES},
        "read": (_("Pages and PDFs"), not settings.FORGE_OFFLINE or settings.FORGE_FETCH_ALLOW),
    }
    context = {
        "periods": PERIODS,
        "period": period,
        "providers": [_provider(name) for name in PROVIDERS],
        "models": [row for row in totals if row["provider"]],
        "tools": [(name, *known.get(name, ("", None)), used.get(name)) for name in known | used],
    }
    return render(request, "studio/providers.html", context)

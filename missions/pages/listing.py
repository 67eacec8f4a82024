import re

from django import forms
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_safe

from evidence.gate import EXIT_STATUS
from missions.models import SETTLED, Mission, Status
from missions.templatetags.workbench import state

A_PAGE = 30
FILTERS = {
    "": (_("Any state"), Q()),
    "active": (_("Under way"), Q(status__in=set(Status) - set(SETTLED))),
    "WAITING_APPROVAL": (state("WAITING_APPROVAL").label, Q(status=Status.WAITING_APPROVAL)),
    **{verdict: (state(verdict).label, Q(verdict=verdict)) for verdict in EXIT_STATUS},
    "CANCELLED": (state("CANCELLED").label, Q(status=Status.CANCELLED)),
}


class Search(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    state = forms.ChoiceField(
        required=False,
        choices=[(name, label) for name, (label, _condition) in FILTERS.items()],
        widget=forms.Select({"aria-label": _("State")}),
    )

    def missions(self) -> QuerySet[Mission]:
        """A value that makes no sense filters nothing."""
        self.is_valid()
        found = Mission.objects.filter(FILTERS[self.cleaned_data.get("state", "")][1])
        for word in self.cleaned_data.get("q", "").split():
            matches = Q(title__icontains=word)
            if re.fullmatch("[0-9a-f-]{6,}", word, re.IGNORECASE):
                for pin in ("id", "source__commit_sha", "spec_sha256", "bundle_sha256"):
                    matches |= Q(**{f"{pin}__istartswith": word})
            found = found.filter(matches)
        shown = ("title", "status", "verdict", "claims", "cautions", "created_at", "source_id")
        return found.only(*shown).order_by("-created_at")


@require_safe
def missions(request: HttpRequest) -> HttpResponse:
    search = Search(request.GET)
    page = Paginator(search.missions(), A_PAGE).get_page(request.GET.get("page"))
    return render(request, "missions/list.html", {"page": page, "search": search})

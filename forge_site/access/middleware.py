from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from evidence.errors import BadInput, Refusal
from forge_site import views
from forge_site.access import controls, policy, roles, throttles
from forge_site.access.models import Role


class Access(MiddlewareMixin):
    """Holds every page to the request rate and the policy. `forge_site.api` does so for calls."""

    def process_view(self, request: HttpRequest, view: Any, *_: object) -> HttpResponse | None:
        try:
            if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
                raise BadInput("The address holds a NUL character.")
            # Sign-in pages count their own requests. Static files and /healthz need no database.
            if getattr(view, "login_required", True) and request.resolver_match:
                throttles.request_by(request.user)
                role = request.role = roles.role_of(request.user)  # type: ignore[attr-defined]
                policy.check(role, request.resolver_match, request.method or "")
        except Refusal as refusal:
            return views.refused(request, refusal)
        return None

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # A researcher is refused only the desk, which the templates themselves leave out.
        viewing = getattr(request, "role", None) == Role.VIEWER
        if viewing and not response.streaming and "text/html" in response.get("Content-Type", ""):
            response.content = controls.without_refused(response.text, Role.VIEWER, request.path)
        return response

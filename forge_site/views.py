import sys

from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles.views import serve
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django.views import defaults

from evidence.errors import Forbidden, Outage, Refusal
from forge_site.access import outages


@login_not_required
def static_file(request: HttpRequest, path: str) -> HttpResponseBase:
    found = serve(request, path, insecure=True)
    # These files are small, and a streamed one would make Django warn under ASGI.
    headers = {**found.headers, "Cache-Control": "max-age=60"}
    return HttpResponse(found, status=found.status_code, headers=headers)


def _is_call(request: HttpRequest) -> bool:
    return request.path.startswith(("/v1/", "/api/", "/metrics"))


def _problem(request: HttpRequest, status: int, heading: str, detail: str) -> HttpResponse:
    if _is_call(request):
        return JsonResponse({"detail": detail}, status=status)
    name, context = "forge_site/problem.html", {"heading": heading, "detail": detail}
    if status == Outage.http_status:  # The top bar would ask the database who is there.
        return HttpResponse(render_to_string(name, context), status=status)
    return render(request, name, context, status=status)


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    heading = _("Not allowed") if isinstance(refusal, Forbidden) else _("That cannot be done")
    response = _problem(request, refusal.http_status, heading, str(refusal))
    for name, value in outages.headers(refusal).items():
        response[name] = value
    return response


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 404, _("Not found"), _("There is nothing at this address."))


def failed(request: HttpRequest) -> HttpResponse:
    """Also gets what a middleware raised, such as the session's query."""
    if refusal := outages.as_refusal(sys.exception()):
        return refused(request, refusal)
    if _is_call(request):
        return JsonResponse({"detail": "Forge failed. The server's log says why."}, status=500)
    return defaults.server_error(request)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 403, _("Not allowed"), _("This account may not do that."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = _("The form is out of date, or came from another site. Go back, reload and try again.")
    return _problem(request, 403, _("Not allowed"), detail)


class RefusalsAsPages(MiddlewareMixin):
    """A refusal that a page does not put beside a field is still a message, and not a 500."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        refusal = outages.as_refusal(error)
        return refused(request, refusal) if refusal else None

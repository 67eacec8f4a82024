from django.conf import settings
from django.contrib import auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.staticfiles.views import serve
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from evidence.errors import Refusal
from forge_site import accounts


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    return render(request, "forge_site/sign_in.html")


@login_not_required
@never_cache
@require_GET
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    if user := accounts.redeem(secret):
        auth.login(request, user)
    if request.user.is_authenticated:
        return redirect(settings.LOGIN_REDIRECT_URL)
    return render(request, "forge_site/sign_in.html", {"spent": True}, status=403)


@login_not_required
def static_file(request: HttpRequest, path: str) -> HttpResponseBase:
    found = serve(request, path, insecure=True)
    # These files are small, and a streamed one would make Django warn under ASGI.
    headers = {**found.headers, "Cache-Control": "max-age=60"}
    return HttpResponse(found, status=found.status_code, headers=headers)


def _problem(request: HttpRequest, status: int, heading: str, detail: str) -> HttpResponse:
    context = {"heading": heading, "detail": detail}
    return render(request, "forge_site/problem.html", context, status=status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith(("/v1/", "/api/")):
        return JsonResponse({"detail": "There is nothing at this address."}, status=404)
    return _problem(request, 404, _("Not found"), _("There is nothing at this address."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _problem(request, 403, _("Not allowed"), _("This account may not do that."))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = _("The form is out of date, or came from another site. Go back, reload and try again.")
    return _problem(request, 403, _("Not allowed"), detail)


class RefusalsAsPages(MiddlewareMixin):
    """A refusal that a page does not put beside a field is still a message, and not a 500."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return _problem(request, error.http_status, _("That cannot be done"), str(error))
        return None

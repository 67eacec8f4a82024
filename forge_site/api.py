"""What every API call shares: Bearer tokens, the policy, the request rate, and errors."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import SuspiciousOperation
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from forge_site import accounts
from forge_site.access import outages, policy, roles, throttles
from forge_site.access.models import Token

_MALFORMED = (exceptions.ValidationError, exceptions.ParseError, exceptions.UnsupportedMediaType)


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, Token]:
        token = accounts.bearer(request.headers.get("Authorization", ""), throttles.client(request))
        return token.user, token


class ByRole(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:
        if not (request.user.is_authenticated and request.resolver_match):
            return False
        throttles.request_by(request.user)
        token = request.auth  # none when a signed-in page offers a call's answer as a download
        role = roles.power_of(token) if isinstance(token, Token) else roles.role_of(request.user)
        policy.check(role, request.resolver_match, request.method or "")
        return True


def as_detail(error: Exception, context: dict[str, Any]) -> Response | None:
    # Imported here: rest_framework.views loads this module while it is being imported itself.
    from rest_framework.views import exception_handler

    if refusal := outages.as_refusal(error):
        headers = outages.headers(refusal)
        return Response({"detail": str(refusal)}, refusal.http_status, headers=headers)
    if isinstance(error, _MALFORMED):
        return Response({"detail": " ".join(_sentences(error.detail))}, 422)
    if isinstance(error, SuspiciousOperation):  # Django's limits on a form's fields and files
        return Response({"detail": str(error)}, 413)
    return exception_handler(error, context)


def _sentences(detail: object, path: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            own = "" if name == "non_field_errors" else name
            yield from _sentences(inner, f"{path}.{own}".strip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, path)
    else:
        yield f"{path}: {detail}" if path else str(detail)

"""What every API call shares: Bearer tokens, and errors as `{detail}`."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import User
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request
from rest_framework.response import Response

from evidence.errors import Refusal
from forge_site import accounts


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[User, None]:
        if user := accounts.bearer(request.headers.get("Authorization", "")):
            return user, None
        raise exceptions.AuthenticationFailed(accounts.NO_TOKEN)

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


def as_detail(error: Exception, context: dict[str, Any]) -> Response | None:
    # Imported here: rest_framework.views loads this module while it is being imported itself.
    from rest_framework.views import exception_handler

    if isinstance(error, Refusal):
        return Response({"detail": str(error)}, error.http_status)
    if isinstance(
        error, exceptions.ValidationError | exceptions.ParseError | exceptions.UnsupportedMediaType
    ):
        return Response({"detail": " ".join(_sentences(error.detail))}, 422)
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

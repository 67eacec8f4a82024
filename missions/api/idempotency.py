"""`Idempotency-Key`. A call's answer is a row, committed together with what the call made.

So no lock is needed. Of two hosts that get the same key at once, one fails to insert the row and
undoes its work; and a host that is killed leaves either both or neither.
"""

import hashlib
import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.db import IntegrityError, transaction
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder

from evidence.errors import BadInput, Conflict
from missions.models import IdempotentCall

KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="The same key with the same body gives the first answer again.",
)


def idempotent(post: Callable[..., Response]) -> Callable[..., Response]:
    """For a view's `post`, which does its slow work and then ends with `create`."""

    @wraps(post)
    def once(view: Any, request: Any, *args: Any, **kwargs: Any) -> Response:
        if not (key := request.headers.get(KEY.name)):
            return post(view, request, *args, **kwargs)
        if len(key) > 255 or not key.isprintable():
            raise BadInput("Idempotency-Key: use at most 255 printable characters.")
        call = IdempotentCall(user=request.user, key=key, request_sha256=_digest(request))
        if earlier := _earlier(call):
            return earlier
        request.idempotent_call = call
        try:
            return post(view, request, *args, **kwargs)
        except (IntegrityError, Conflict):
            if earlier := _earlier(call):
                return earlier
            raise

    return once


@transaction.atomic
def create(request: Request, make: Callable[[], object], status: int = 200) -> Response:
    """`make` writes the rows, and returns the answer's body."""
    body = make()
    if call := getattr(request, "idempotent_call", None):
        call.status, call.answer = status, json.loads(json.dumps(body, cls=JSONEncoder))
        call.save()
    return Response(body, status)


def _earlier(call: IdempotentCall) -> Response | None:
    earlier = IdempotentCall.objects.filter(user=call.user, key=call.key).first()
    if earlier and earlier.request_sha256 != call.request_sha256:
        raise Conflict("This Idempotency-Key was used for another request. Use a new key.")
    return Response(earlier.answer, earlier.status) if earlier else None


def _digest(request: Request) -> str:
    body = request.data
    fields = dict(body.lists()) if hasattr(body, "lists") else body  # a form's names may repeat
    asked = json.dumps([request.path, fields], sort_keys=True, default=_fingerprint)
    return hashlib.sha256(asked.encode()).hexdigest()


def _fingerprint(value: Any) -> str:
    if not hasattr(value, "chunks"):
        return str(value)
    digest = hashlib.sha256()
    for chunk in value.chunks():
        digest.update(chunk)
    value.seek(0)
    return digest.hexdigest()

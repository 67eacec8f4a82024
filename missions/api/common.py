"""Habits that all API calls share: idempotency keys, paging, waiting and streaming."""

import hashlib
import json
import time
from collections.abc import AsyncIterator, Callable
from functools import wraps
from typing import IO, Any, cast
from uuid import UUID

from asgiref.sync import sync_to_async
from django.conf import settings
from django.contrib.auth.models import User
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import OpenApiParameter
from filelock import FileLock
from rest_framework import serializers
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.encoders import JSONEncoder
from rest_framework.views import APIView

from evidence import events, feed, store
from evidence.blobs import CHUNK
from evidence.errors import BadInput, Conflict
from missions.models import IdempotentCall

MAX_WAIT_SECONDS = 300
EVENTS_A_PAGE = 1000

IDEMPOTENCY_KEY = OpenApiParameter(
    "Idempotency-Key",
    location=OpenApiParameter.HEADER,
    description="The same key with the same body gives the first answer again.",
)


class Detail(serializers.Serializer):
    detail = serializers.CharField()


class FileView(APIView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> tuple:
        # A client may well ask for the file's own type, which no renderer offers.
        return super().perform_content_negotiation(request, force=True)


class Paging(LimitOffsetPagination):
    default_limit = 50
    max_limit = 500

    def get_offset(self, request: Request) -> int:
        return min(super().get_offset(request), 2**31)


class WaitQuery(serializers.Serializer):
    wait = serializers.FloatField(
        min_value=0, required=False, help_text=f"Seconds to wait; at most {MAX_WAIT_SECONDS} count."
    )


class AfterQuery(serializers.Serializer):
    after = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)


class EventSerializer(serializers.Serializer):
    number = serializers.IntegerField()
    kind = serializers.CharField()
    at = serializers.DateTimeField()
    data = serializers.DictField()  # type: ignore[assignment]


class EventPage(serializers.Serializer):
    events = EventSerializer(many=True)
    next_after = serializers.IntegerField(help_text="Pass as `after` to go on.")
    more = serializers.BooleanField()


def validated(shape: type[serializers.Serializer], data: Any) -> dict[str, Any]:
    serializer = shape(data=data)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


def event_page(request: Request, run_id: UUID) -> dict[str, object]:
    after = validated(AfterQuery, request.query_params)["after"]
    rows = list(events.after(run_id, after)[: EVENTS_A_PAGE + 1])
    page = rows[:EVENTS_A_PAGE]
    return {
        "events": [event.as_json() for event in page],
        "next_after": page[-1].number if page else after,
        "more": len(rows) > len(page),
    }


def wait_until(
    request: Request, run_id: UUID, settled: Callable[[], bool], default: float = 0
) -> None:
    """Honour `?wait=SECONDS`: return as soon as `settled()`, which is asked after each event."""
    seconds = validated(WaitQuery, request.query_params).get("wait", default)
    if seconds > 0:
        deadline = time.monotonic() + min(seconds, MAX_WAIT_SECONDS)
        with feed.watching(run_id) as wait:
            while not settled() and (left := deadline - time.monotonic()) > 0:
                wait(left)


def idempotent(post: Callable[..., Response]) -> Callable[..., Response]:
    """For a view's `post`: a repeated `Idempotency-Key` gets the first answer and does nothing."""

    @wraps(post)
    def once(view: Any, request: Request, *args: Any, **kwargs: Any) -> Response:
        key = request.headers.get("Idempotency-Key")
        if not key:
            return post(view, request, *args, **kwargs)
        if len(key) > 255 or not key.isprintable():
            raise BadInput("Idempotency-Key: use at most 255 printable characters.")
        asked = json.dumps([request.path, request.data], sort_keys=True, default=_fingerprint)
        request_sha256 = hashlib.sha256(asked.encode()).hexdigest()
        # A lock, not a transaction: the call may be slow, and must not hold up the database.
        user = cast(User, request.user)
        stripe = hashlib.sha256(key.encode()).hexdigest()[:2]
        with FileLock(settings.FORGE_HOME / "locks" / f"call-{stripe}"):
            earlier = IdempotentCall.objects.filter(user=user, key=key).first()
            if earlier and earlier.request_sha256 != request_sha256:
                raise Conflict("This Idempotency-Key was used for another request. Use a new key.")
            if earlier:
                return Response(earlier.answer, earlier.status)
            response = post(view, request, *args, **kwargs)
            IdempotentCall.objects.create(
                user=user,
                key=key,
                request_sha256=request_sha256,
                status=response.status_code,
                answer=json.loads(json.dumps(response.data, cls=JSONEncoder)),
            )
            return response

    return once


def _fingerprint(value: Any) -> str:
    if not hasattr(value, "chunks"):
        return str(value)
    digest = hashlib.sha256()
    for chunk in value.chunks():
        digest.update(chunk)
    value.seek(0)
    return digest.hexdigest()


def download(
    request: HttpRequest, sha256: str, filename: str, content_type: str
) -> StreamingHttpResponse:
    return streamed(request, store.open_blob(sha256), store.size(sha256), filename, content_type)


def streamed(
    request: HttpRequest, stream: IO[bytes], size: int, filename: str, content_type: str
) -> StreamingHttpResponse:
    # Under ASGI, Django would read an ordinary iterator whole before sending any of it.
    asynchronous = isinstance(request, ASGIRequest)
    return StreamingHttpResponse(
        _chunks(stream) if asynchronous else iter(lambda: stream.read(CHUNK), b""),
        content_type=content_type,
        headers={
            "Content-Length": str(size),
            "Content-Disposition": content_disposition_header(True, filename),
        },
    )


async def _chunks(stream: IO[bytes]) -> AsyncIterator[bytes]:
    with stream:
        while chunk := await sync_to_async(stream.read, thread_sensitive=False)(CHUNK):
            yield chunk

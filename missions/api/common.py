"""Habits that all API calls share: paging, checking input, and streaming."""

from collections.abc import AsyncIterator
from typing import IO, Any
from uuid import UUID

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework import serializers
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request
from rest_framework.views import APIView

from evidence import events, locks, store
from evidence.blobs import CHUNK

EVENTS_A_PAGE = 1000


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


def download(
    request: HttpRequest, sha256: str, filename: str, content_type: str
) -> StreamingHttpResponse:
    return streamed(request, store.open_blob(sha256), store.size(sha256), filename, content_type)


def streamed(
    request: HttpRequest, stream: IO[bytes], size: int, filename: str, content_type: str
) -> StreamingHttpResponse:
    locks.rest()  # A slow reader must not keep a connection from the pool.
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

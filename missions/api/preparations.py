"""Papers, images and freezing. Quick work answers at once; the rest, 202 and an address."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from evidence import events, store
from evidence.errors import BadInput, TooLarge
from evidence.fields import validate
from evidence.frozen import parse_spec
from missions import drafts, papers, preparations
from missions.api import common, idempotency, shapes
from missions.api.common import Detail
from missions.api.parsing import ExactJSONParser, spec_in
from missions.api.waiting import WaitQuery, wait_until
from missions.environments.request import Environment
from missions.models import Preparation

QUICK_SECONDS = 3
_LATER = {202: shapes.Working, 409: Detail, 413: Detail, 422: Detail}


def _answer(request: Request, preparation_id: UUID, seconds: float) -> Response:
    working = Preparation.objects.filter(pk=preparation_id, status__in=preparations.UNFINISHED)
    wait_until(request, preparation_id, lambda: not working.exists(), seconds)
    preparation = get_object_or_404(Preparation, pk=preparation_id)
    if preparation.status == Preparation.Status.SUCCEEDED:
        return Response(json.loads(preparation.result))
    if preparation.status == Preparation.Status.FAILED:
        raise BadInput(preparation.detail)
    url, last = f"/v1/preparations/{preparation_id}", events.after(preparation_id).last()
    body = {"preparation_id": preparation_id, "status": preparation.status, "url": url}
    return Response(body | {"progress": last and last.data["text"]}, 202, headers={"Location": url})


def _start(request: Request, kind: str, work: object) -> Response:
    return idempotency.create(request, lambda: {"id": preparations.start(kind, work).pk})


def _prepared(post: Callable[..., Response]) -> Callable[..., Response]:
    """A repeated key follows the work that the first call started, wherever that has got to."""
    start = idempotency.idempotent(post)

    @wraps(post)
    def answer(view: APIView, request: Request) -> Response:
        common.validated(WaitQuery, request.query_params)
        return _answer(request, UUID(str(start(view, request).data["id"])), QUICK_SECONDS)

    return answer


def _upload(file: Any) -> dict[str, str]:
    return {"upload": store.put_chunks(file.chunks()).sha256, "name": file.name}


class Papers(APIView):
    parser_classes = [ExactJSONParser, MultiPartParser]

    @extend_schema(
        operation_id="add_paper",
        request=shapes.PaperRequest,
        parameters=[idempotency.KEY, WaitQuery],
        responses={200: shapes.Paper, **_LATER},
    )
    @_prepared
    def post(self, request: Request) -> Response:
        given = common.validated(shapes.PaperRequest, request.data)
        if len(given) != 1:
            raise BadInput("Give one of `file` (an upload), `path`, `url` and `arxiv`.")
        form, value = given.popitem()
        if form != "file":
            return _start(request, "paper", {"location": "arXiv:" * (form == "arxiv") + value})
        if value.size > papers.MAX_BYTES:
            raise TooLarge(f"file: a paper may have {papers.MAX_BYTES >> 20} MB at most.")
        return _start(request, "paper", _upload(value))


class Images(APIView):
    parser_classes = [ExactJSONParser, MultiPartParser]

    @extend_schema(
        operation_id="add_image",
        request=shapes.ImageRequest,
        parameters=[idempotency.KEY, WaitQuery],
        responses={200: shapes.Image, **_LATER},
    )
    @_prepared
    def post(self, request: Request) -> Response:
        body = request.data
        if not isinstance(body, dict) or not body.keys() & {"file", "path", "reference"}:
            return _start(request, "image", validate(Environment, body).model_dump(mode="json"))
        if len(body) > 1:
            raise BadInput(
                "`file`, `path` and `reference` each go alone. To build on one, use `base`."
            )
        given = common.validated(shapes.ImageRequest, body)
        if "file" in given:
            return _start(request, "image", _upload(given["file"]))
        return _start(request, "image", {name: given.get(name) for name in body})


class Freeze(APIView):
    parser_classes = [ExactJSONParser]

    @extend_schema(
        operation_id="freeze_spec",
        request=shapes.SpecBody,
        parameters=[idempotency.KEY, WaitQuery],
        responses={200: dict, **_LATER},
    )
    @_prepared
    def post(self, request: Request) -> Response:
        document, _ = spec_in(request.data)
        parse_spec(drafts.take_loose_forms(document).document)
        return _start(request, "freeze", document)


class OnePreparation(APIView):
    @extend_schema(
        operation_id="get_preparation",
        parameters=[WaitQuery],
        responses={200: dict, 202: shapes.Working, 404: Detail, 422: Detail},
    )
    def get(self, request: Request, preparation_id: UUID) -> Response:
        return _answer(request, preparation_id, 0)

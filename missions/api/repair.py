from typing import cast
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from missions import presentation
from missions.api import common, idempotency, shapes
from missions.api.common import Detail, FileView
from missions.api.parsing import ExactJSONParser
from missions.models import Approval, Mission
from missions.repair import approvals, candidates


def mail_response(approval: Approval) -> HttpResponse:
    name = content_disposition_header(True, f"{approval.action_hash[:12]}.patch")
    return HttpResponse(
        candidates.as_mail(approval), "text/x-patch", headers={"Content-Disposition": name}
    )


class Patch(APIView):
    parser_classes = [ExactJSONParser]

    @extend_schema(
        operation_id="offer_patch",
        request=shapes.PatchBody,
        parameters=[idempotency.KEY],
        responses={200: shapes.Approval, 404: Detail, 409: Detail, 413: Detail, 422: Detail},
    )
    @idempotency.idempotent
    def post(self, request: Request, mission_id: UUID) -> Response:
        mission = get_object_or_404(Mission, pk=mission_id)
        given = common.validated(shapes.PatchBody, request.data)
        user = cast(User, request.user)
        approval = approvals.offer(
            mission, given["diff"].encode(), given["reason"], user, ring=True
        )
        # Outside that transaction, since offering the same diff twice makes one approval anyway.
        return idempotency.create(request, lambda: presentation.approval_json(approval))


class Decide(APIView):
    parser_classes = [ExactJSONParser]

    @extend_schema(
        operation_id="decide_approval",
        request=shapes.Decision,
        responses={200: shapes.Decided, 403: Detail, 404: Detail, 409: Detail, 422: Detail},
    )
    def post(self, request: Request, approval_id: UUID) -> Response:
        approval = get_object_or_404(Approval, pk=approval_id)
        given = common.validated(shapes.Decision, request.data)
        resumed = approvals.decide(approval, cast(User, request.user), ring=True, **given)
        return Response(
            {
                "approval_id": approval.pk,
                "status": approval.status,
                "resumed_attempt_id": resumed and resumed.pk,
            }
        )


class Diff(FileView):
    @extend_schema(
        operation_id="get_diff",
        description="The exact bytes whose SHA-256 is `action_hash`.",
        responses={(200, "text/x-diff"): bytes, 404: Detail},
    )
    def get(self, request: Request, approval_id: UUID) -> object:
        sha256 = get_object_or_404(Approval, pk=approval_id).action_hash
        return common.download(request._request, sha256, f"{sha256[:12]}.diff", "text/x-diff")


class Mail(FileView):
    @extend_schema(
        operation_id="get_patch",
        description="The same change, ready for `git am`.",
        responses={(200, "text/x-patch"): bytes, 404: Detail},
    )
    def get(self, request: Request, approval_id: UUID) -> HttpResponse:
        return mail_response(get_object_or_404(Approval, pk=approval_id))

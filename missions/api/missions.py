from uuid import UUID

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from missions import bundles, drafts, lifecycle, pinning, presentation, submission
from missions.api import common, idempotency, shapes
from missions.api.common import AfterQuery, Detail, EventPage, Paging
from missions.api.parsing import ExactJSONParser, spec_in
from missions.api.waiting import WaitQuery, wait_until
from missions.models import SETTLED, Mission
from missions.reach import Reach, quiet


class Missions(APIView):
    parser_classes = [ExactJSONParser]
    pagination_class = Paging

    @extend_schema(
        operation_id="list_missions",
        parameters=[shapes.MissionFilter],
        responses={200: shapes.Mission(many=True), 422: Detail},
    )
    def get(self, request: Request) -> Response:
        wanted = common.validated(shapes.MissionFilter, request.query_params)
        missions = presentation.with_details().filter(**wanted).order_by("-created_at")
        paging = Paging()
        page = paging.paginate_queryset(missions, request) or []
        return paging.get_paginated_response([presentation.as_json(mission) for mission in page])

    @extend_schema(
        operation_id="create_mission",
        request=shapes.SpecBody,
        parameters=[idempotency.KEY],
        responses={200: shapes.MissionCreated, 409: Detail, 413: Detail, 422: Detail},
    )
    @idempotency.idempotent
    def post(self, request: Request) -> Response:
        document, text = spec_in(request.data)
        drafts.refuse_draft(document)
        pinned = pinning.pin(document, Reach.server(), quiet)

        def submit() -> object:
            attempt = submission.submit(pinned, text, ring=True, created_by=request.user)
            return presentation.creation(attempt)

        return idempotency.create(request, submit)


class OneMission(APIView):
    @extend_schema(
        operation_id="get_mission",
        parameters=[WaitQuery],
        responses={200: shapes.Mission, 404: Detail, 422: Detail},
    )
    def get(self, request: Request, mission_id: UUID) -> Response:
        awaited = Mission.objects.filter(pk=mission_id).exclude(status__in=SETTLED)
        wait_until(request, mission_id, lambda: not awaited.exists())
        mission = get_object_or_404(presentation.with_details(), pk=mission_id)
        return Response(presentation.as_json(mission))


class Events(APIView):
    @extend_schema(
        operation_id="get_mission_events",
        parameters=[AfterQuery],
        responses={200: EventPage, 404: Detail, 422: Detail},
    )
    def get(self, request: Request, mission_id: UUID) -> Response:
        get_object_or_404(Mission.objects.only("pk"), pk=mission_id)
        return Response(common.event_page(request, mission_id))


class Cancel(APIView):
    @extend_schema(
        operation_id="cancel_mission",
        request=None,
        responses={202: shapes.MissionState, 404: Detail, 409: Detail},
    )
    def post(self, request: Request, mission_id: UUID) -> Response:
        mission = get_object_or_404(Mission, pk=mission_id)
        lifecycle.cancel(mission)
        return Response({"mission_id": mission.pk, "status": mission.status}, 202)


class Bundle(common.FileView):
    @extend_schema(
        operation_id="get_bundle",
        responses={(200, "application/zip"): bytes, 404: Detail, 409: Detail},
    )
    def get(self, request: Request, mission_id: UUID) -> StreamingHttpResponse:
        sha256 = bundles.sealed_sha256(get_object_or_404(Mission, pk=mission_id))
        return common.download(request._request, sha256, f"{mission_id}.zip", "application/zip")

from typing import cast
from uuid import UUID

from django.contrib.auth.models import User
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from evidence.errors import BadInput
from missions import presentation
from missions.api import common, idempotency
from missions.api.parsing import ExactJSONParser
from missions.api.shapes import MissionCreated
from missions.models import Mission
from studio.log.state import state_of
from studio.models import Run, Status
from studio.proposals import document, forks, handoff, replies, results
from studio.serializers import Closed, RunAccepted

_REFUSED = dict.fromkeys((404, 409), common.Detail)
_QUEUED = {202: RunAccepted, **dict.fromkeys((404, 409, 413, 422), common.Detail)}


class Answers(Closed):
    answers = s.ListField(child=s.CharField(allow_blank=True), default=list, max_length=100)
    direction = s.IntegerField(default=None, allow_null=True, help_text="From 1.")


class Choice(Closed):
    route = s.CharField(help_text="Its name, or its number from 1.")
    comment = s.CharField(default="", allow_blank=True)


class ForkRequest(Closed):
    step = s.CharField(help_text="As in the log, such as writer.1.")
    instruction = s.CharField(default="", allow_blank=True)


class HandoffBody(s.Serializer):
    proposal = s.JSONField(help_text="See /v1/schemas/research-proposal-v1.json.")
    completion = s.JSONField(help_text="A whole frozen spec; v1 if it has no schema_version.")


class HandedOff(s.Serializer):
    proposal_id = s.CharField()
    mission = MissionCreated()


def _queued(run_id: UUID) -> dict[str, str]:
    return {"run_id": str(run_id), "status": Status.QUEUED}


class Clarification(APIView):
    @extend_schema(
        summary="Answer a run's questions; an empty body skips them",
        request=Answers,
        responses=_QUEUED,
    )
    def post(self, request: Request, run_id: UUID) -> Response:
        get_object_or_404(Run, pk=run_id)
        given = common.validated(Answers, request.data)
        replies.clarify(run_id, **given, by=request.user.get_username())
        return Response(_queued(run_id), 202)


class Route(APIView):
    @extend_schema(summary="Choose a route", request=Choice, responses=_QUEUED)
    def post(self, request: Request, run_id: UUID) -> Response:
        get_object_or_404(Run, pk=run_id)
        given = common.validated(Choice, request.data)
        replies.choose_route(run_id, **given, by=request.user.get_username())
        return Response(_queued(run_id), 202)


class Fork(APIView):
    @extend_schema(
        summary="Start a new run from a step of this one",
        parameters=[idempotency.KEY],
        request=ForkRequest,
        responses=_QUEUED,
    )
    @idempotency.idempotent
    def post(self, request: Request, run_id: UUID) -> Response:
        get_object_or_404(Run, pk=run_id)
        given = common.validated(ForkRequest, request.data)
        return idempotency.create(request, lambda: _queued(forks.fork(run_id, **given).id), 202)


class Proposal(APIView):
    @extend_schema(summary="A run's ResearchProposal v1", responses={200: dict, **_REFUSED})
    def get(self, request: Request, run_id: UUID) -> Response:
        get_object_or_404(Run, pk=run_id)
        return Response(document.proposal_of(run_id, state_of(run_id)).model_dump())


class Handoff(APIView):
    parser_classes = [ExactJSONParser]

    @extend_schema(
        operation_id="hand_off_proposal",
        parameters=[idempotency.KEY],
        request=HandoffBody,
        responses={200: HandedOff, **dict.fromkeys((409, 413, 422), common.Detail)},
    )
    @idempotency.idempotent
    def post(self, request: Request) -> Response:
        body = request.data if isinstance(request.data, dict) else {}
        if wrong := body.keys() ^ {"proposal", "completion"}:
            raise BadInput(f"{min(wrong)[:80]}: the body must be {{proposal, completion}} exactly.")
        prepared = handoff.prepare(body["proposal"], body["completion"])

        def confirm() -> object:
            attempt = handoff.confirm(prepared, cast(User, request.user))
            proposal_id = attempt.task.mission.proposal_id
            return {"proposal_id": proposal_id, "mission": presentation.creation(attempt)}

        return idempotency.create(request, confirm)


class VerifiedResult(APIView):
    @extend_schema(
        operation_id="get_verified_result",
        description="See /v1/schemas/verified-result-v1.json.",
        responses={200: dict, **_REFUSED},
    )
    def get(self, request: Request, mission_id: UUID) -> Response:
        mission = get_object_or_404(Mission, pk=mission_id)
        return Response(results.verified_result(mission).model_dump())

from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from evidence.errors import Conflict
from missions.api import common, idempotency
from missions.api.parsing import ExactJSONParser
from missions.api.waiting import WaitQuery, wait_until
from studio import runs, serializers
from studio.answers.bibtex import bibtex
from studio.answers.report import Report
from studio.deliveries import webhooks
from studio.models import RUNNABLE, Run, Status
from studio.teams import stored
from studio.teams.levels import unattended, without_search
from studio.tools.reader import MAX_FILE_BYTES, read_upload

_REFUSED = dict.fromkeys((404, 409), common.Detail)


class Runs(ListAPIView):
    parser_classes = [ExactJSONParser, MultiPartParser]
    pagination_class = common.Paging
    serializer_class = serializers.RunSummary

    def get_queryset(self) -> QuerySet[Run]:
        return Run.objects.order_by("-created_at")

    @extend_schema(
        summary="Start a run",
        parameters=[idempotency.KEY],
        request=serializers.NewRun,
        responses={202: serializers.RunStarted, **dict.fromkeys((409, 413, 422), common.Detail)},
    )
    @idempotency.idempotent
    def post(self, request: Request) -> Response:
        asked = common.validated(serializers.NewRun, request.data)
        team = stored.named(asked["level"])
        files = [read_upload(file.read(MAX_FILE_BYTES + 1), file.name) for file in asked["files"]]
        team = team if asked["search"] else without_search(team)
        team = unattended(team) if asked["unattended"] else team
        secret = webhooks.checked_secret(asked["webhook_url"], asked["webhook_secret"])

        def start() -> object:
            run = runs.create(asked["question"], team, files, asked["max_cost_usd"])
            if secret:
                webhooks.register(run, asked["webhook_url"], secret)
            runs.enqueue(run.id)
            signing = {"webhook_secret": secret} if secret else {}
            return {"run_id": str(run.id), "status": run.status, **signing}

        return idempotency.create(request, start, 202)


class RunDetail(APIView):
    @extend_schema(
        summary="A run, with its answer once there is one",
        parameters=[WaitQuery],
        responses={200: serializers.RunReport, 404: common.Detail},
    )
    def get(self, request: Request, run_id: UUID) -> Response:
        get_object_or_404(Run, pk=run_id)
        working = Run.objects.filter(pk=run_id, status__in=RUNNABLE)
        wait_until(request, run_id, lambda: not working.exists())
        return Response(Report(run_id).as_json())


class Trace(APIView):
    @extend_schema(
        summary="A run's log",
        parameters=[common.AfterQuery],
        responses={200: common.EventPage, 404: common.Detail},
    )
    def get(self, request: Request, run_id: UUID) -> Response:
        return Response(common.event_page(request, get_object_or_404(Run, pk=run_id).id))


class Cancel(APIView):
    @extend_schema(
        summary="Cancel a run", request=None, responses={202: serializers.RunAccepted, **_REFUSED}
    )
    def post(self, request: Request, run_id: UUID) -> Response:
        runs.cancel(get_object_or_404(Run, pk=run_id).id)
        return Response({"run_id": str(run_id), "status": Status.CANCELLED}, 202)


class Markdown(common.FileView):
    @extend_schema(
        summary="The answer as Markdown",
        responses={(200, "text/markdown"): OpenApiTypes.STR, **_REFUSED},
    )
    def get(self, request: Request, run_id: UUID) -> HttpResponse:
        return _attachment(f"{_answered(run_id).markdown}\n", "text/markdown", f"{run_id}.md")


class BibTeX(common.FileView):
    @extend_schema(
        summary="The references as BibTeX",
        responses={(200, "application/x-bibtex"): OpenApiTypes.STR, **_REFUSED},
    )
    def get(self, request: Request, run_id: UUID) -> HttpResponse:
        return _attachment(bibtex(_answered(run_id)), "application/x-bibtex", f"{run_id}.bib")


def _answered(run_id: UUID) -> Report:
    report = Report(get_object_or_404(Run, pk=run_id).id)
    if not report.draft:
        raise Conflict(f"There is no answer to export: the run is {report.state.status}.")
    return report


def _attachment(text: str, kind: str, name: str) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(text, content_type=f"{kind}; charset=utf-8", headers=headers)

"""The files that a run brought back. They are an untrusted program's, so none may be active."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from uuid import UUID

from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from evidence.record import Run
from missions.api.common import download
from missions.models import Operation

# In an <img> an SVG runs nothing. Opened by its address, it is only ever saved.
_FIGURES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".svg": "image/svg+xml",
}
_TEXTS = {".log", ".txt", ".csv", ".tsv", ".json", ".jsonl", ".md", ".tex"}
_INERT = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class File:
    name: str  # as in the bundle
    size: int | None

    @property
    def label(self) -> str:
        return self.name.removeprefix("outputs/")

    @property
    def is_figure(self) -> bool:
        return PurePosixPath(self.name).suffix.lower() in _FIGURES


def files_of(operation: Operation) -> list[File]:
    run = Run.model_validate(operation.result)
    sizes = {file.sha256: file.size for file in (*run.kept, *run.outputs)}
    logs = (log for step in run.steps for log in (step.stdout, step.stderr))
    sizes |= {log.sha256: log.written_bytes for log in logs if not log.cut}
    files = [File(name, sizes.get(sha256)) for name, sha256 in run.files.items()]
    return sorted(files, key=lambda file: "/" not in file.name)


@require_safe
def file(request: HttpRequest, mission_id: UUID, key: str, name: str) -> StreamingHttpResponse:
    runs = Operation.objects.filter(kind=Operation.Kind.SANDBOX_RUN, state=Operation.State.DONE)
    operation = get_object_or_404(runs, pk=key, task__mission=mission_id)
    if not (sha256 := Run.model_validate(operation.result).files.get(name)):
        raise Http404
    path = PurePosixPath(name)
    suffix = path.suffix.lower()
    kind = "text/plain; charset=utf-8" if suffix in _TEXTS else _FIGURES.get(suffix)
    response = download(request, sha256, path.name, kind or "application/octet-stream")
    if kind and suffix != ".svg":
        response["Content-Disposition"] = content_disposition_header(False, path.name) or ""
    response["Content-Security-Policy"] = _INERT
    response["Cache-Control"] = "private, max-age=86400, immutable"
    return response

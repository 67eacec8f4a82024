"""The broker, as seen through its socket."""

from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evidence.errors import Conflict, Unavailable
from missions import lifecycle, sandbox
from missions.models import Image, Operation


def overview(request: HttpRequest) -> HttpResponse:
    try:
        with sandbox.reporting_faults() as broker:
            status = broker.status()
    except Unavailable as fault:
        return render(request, "desk/sandboxes.html", {"fault": str(fault)})
    jobs = [job for job in status["jobs"] if job["phase"] != "finished"]
    operations = Operation.objects.select_related("task__mission").in_bulk(j["key"] for j in jobs)
    images = Image.objects.defer("packages").in_bulk(status["images"])
    context = {
        "status": status,
        "memory_bytes": status["memory_mb"] << 20,
        "jobs": [(job, operations.get(job["key"])) for job in jobs],
        "images": [(digest, images.get(digest)) for digest in status["images"]],
    }
    return render(request, "desk/sandboxes.html", context)


@require_POST
def stop(request: HttpRequest, key: str) -> HttpResponse:
    # A stopped run says nothing about the paper, so its mission must not end with a verdict.
    if operation := Operation.objects.filter(pk=key).first():
        with suppress(Conflict):
            lifecycle.cancel(operation.task.mission)
    try:
        with sandbox.reporting_faults() as broker:
            broker.cancel(key)
    except Unavailable as fault:
        messages.error(request, str(fault))
    else:
        messages.success(request, _("The sandbox was told to stop."))
    return redirect("admin:sandboxes")

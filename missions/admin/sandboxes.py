"""Every host's broker: this one's through its socket, the others' as they last reported."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from broker.client import BrokerError
from evidence.errors import Conflict, Unavailable
from missions import hosts, lifecycle, sandbox
from missions.models import Host, Image, Operation


def overview(request: HttpRequest) -> HttpResponse:
    known = Host.objects.order_by("name") if settings.FORGE_TEAM else [Host(hosts.this_host())]
    shown = [_described(host) for host in known]
    failing = not shown or any(host["fault"] for host in shown)
    return render(request, "desk/sandboxes.html", {"hosts": shown, "failing": failing})


def _has_the_broker_of(name: str) -> bool:
    """A team's web process has none, unless it runs workers too."""
    return name == hosts.this_host() and bool(hosts.own_row() or not settings.FORGE_TEAM)


def _described(host: Host) -> dict[str, Any]:
    status, fault = host.broker, host.fault
    if here := _has_the_broker_of(host.name):
        try:
            status = sandbox.broker().status()
        except BrokerError as error:
            fault = str(error)
    elif not host.threads or host.seen_at < timezone.now() - hosts.SILENT_AFTER:
        fault = _("Its workers have stopped. They were last heard from at %s UTC.")
        fault %= f"{host.seen_at:%Y-%m-%d %H:%M}"
    if fault or not status:
        return {"name": host.name, "fault": fault}
    jobs = [job for job in status["jobs"] if job["phase"] != "finished"]
    operations = Operation.objects.select_related("task__mission").in_bulk(j["key"] for j in jobs)
    images = Image.objects.defer("packages").in_bulk(status["images"])
    return {
        "name": host.name,
        "here": here,
        "fault": "",
        "status": status,
        "memory_bytes": status["memory_mb"] << 20,
        "jobs": [(job, operations.get(job["key"])) for job in jobs],
        "images": [(digest, images.get(digest)) for digest in status["images"]],
    }


@require_POST
def stop(request: HttpRequest, key: str) -> HttpResponse:
    # A stopped run says nothing about the paper, so its mission must not end with a verdict.
    if operation := Operation.objects.filter(pk=key).first():
        with suppress(Conflict):
            lifecycle.cancel(operation.task.mission)
    try:
        # Another host's worker stops its own sandbox when it sees the cancellation.
        if _has_the_broker_of(operation.broker if operation else hosts.this_host()):
            with sandbox.reporting_faults() as broker:
                broker.cancel(key)
    except Unavailable as fault:
        messages.error(request, str(fault))
    else:
        messages.success(request, _("The sandbox was told to stop."))
    return redirect("admin:sandboxes")

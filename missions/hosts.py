"""Each host with workers says what it can run, and judges which of the others are lost."""

import secrets
import shutil
import socket
import time
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from broker.client import BrokerError
from evidence.private_files import read_or_create
from missions import sandbox
from missions.models import Host

FULL_BELOW_BYTES = 100 << 20
SILENT_AFTER = timedelta(seconds=45)  # a write may wait 30 s for its turn
FORGOTTEN_AFTER = timedelta(days=7)


@dataclass
class _Own:
    row: Host | None = None
    reported: float = 0
    steady_since: float = 0


_own = _Own()


@cache
def this_host() -> str:
    """Kept with the data folder: a container's host name changes, and two folders may share one."""
    name = f"{socket.gethostname()[:60]}-{secrets.token_hex(3)}"
    return read_or_create(settings.FORGE_HOME / "host-name", name.encode).decode().strip()


def report_seconds() -> float:
    return min(10, settings.FORGE_HOST_LOST_SECONDS / 10)


def own_row() -> Host | None:
    """None in a process that runs no queue."""
    return _own.row


def report(threads: list[str]) -> None:
    """Writes when something has changed, while there is a fault, or when it is time."""
    last, clock, now = _own.row, time.monotonic(), timezone.now()
    silence = clock - _own.reported
    if last and last.threads == threads and not last.fault and silence < report_seconds():
        return
    facts: dict[str, Any] = {"threads": threads, "seen_at": now, "fault": ""}
    try:
        status = sandbox.broker().status()
        fault = "The broker's disk is full." * status["disk_full"]
        facts |= {"broker": status, "working_at": now, "fault": fault}
    except BrokerError as error:
        facts["fault"] = str(error)
    if shutil.disk_usage(settings.FORGE_HOME).free < FULL_BELOW_BYTES:
        facts["fault"] = "The disk of FORGE_HOME is full."
    _own.row, _ = Host.objects.update_or_create(name=this_host(), defaults=facts)
    _own.reported = clock
    if not last or silence > settings.FORGE_HOST_LOST_SECONDS / 2:
        _own.steady_since = clock
        Host.objects.filter(seen_at__lt=now - FORGOTTEN_AFTER).delete()


def heard() -> QuerySet[Host]:
    return Host.objects.filter(seen_at__gt=timezone.now() - SILENT_AFTER)


def known() -> list[Host]:
    """The others that have had a working broker, whether or not they are up now."""
    if not settings.FORGE_TEAM:
        return []
    lately = Host.objects.filter(working_at__gt=timezone.now() - FORGOTTEN_AFTER)
    return list(lately.exclude(name=this_host()))


def others(among: list[Host] | None = None) -> list[Host]:
    """Those whose running experiments are still waited for."""
    clock, patience = time.monotonic(), settings.FORGE_HOST_LOST_SECONDS
    # After a silence of our own the database may have been away, and they need time to speak.
    silent = clock - _own.reported > patience / 2
    unsure = _own.row and (silent or clock - _own.steady_since < 3 * report_seconds())
    since = timezone.now() - (FORGOTTEN_AFTER if unsure else timedelta(seconds=patience))
    hosts = known() if among is None else among
    return [host for host in hosts if host.working_at and host.working_at > since]

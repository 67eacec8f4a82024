"""What must be in order for any work to run. `/healthz`, the status and `forge doctor` ask here."""

import shutil
from collections.abc import Callable

from django.conf import settings
from django.db import DatabaseError
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from evidence import feed
from evidence.errors import Refusal, Unavailable
from forge_site.celery import QUEUES
from forge_site.status import pulse
from missions.sandbox import reporting_faults

FULL_BELOW_BYTES = 100 << 20
LOW_BELOW_BYTES = 2 << 30
THREADS = (*QUEUES, "beat", "courier")


def free_bytes() -> int:
    return shutil.disk_usage(settings.FORGE_HOME).free


def database() -> str:
    feed.newest_row()
    return _("It answers.")


def disk() -> str:
    free = free_bytes()
    facts = {"size": filesizeformat(free), "folder": settings.FORGE_HOME}
    if free < FULL_BELOW_BYTES:
        raise Unavailable(
            _("Only %(size)s are free in %(folder)s. Make room, or move FORGE_HOME.") % facts
        )
    return _("%(size)s are free in %(folder)s.") % facts


def sandbox() -> str:
    with reporting_faults() as broker:
        status = broker.status()
    return f"{status['backend']} {status['version']}, {status['platform']}"


def workers() -> str:
    alive = pulse.alive()
    if silent := [name for name in THREADS if name not in alive]:
        raise Unavailable(_("No sign of life from %s. Restart the server.") % ", ".join(silent))
    return _("Every queue has a worker, and the scheduler runs.")


def outcome(check: Callable[[], str]) -> tuple[bool, str]:
    try:
        return True, check()
    except (Refusal, DatabaseError, OSError) as problem:
        return False, str(problem)


def checked() -> dict[str, tuple[bool, str]]:
    return {check.__name__: outcome(check) for check in (database, disk, sandbox, workers)}

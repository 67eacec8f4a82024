"""What must be in order for any work to run. `/healthz`, the status and `forge doctor` ask here."""

import shutil
from collections.abc import Callable

from django.conf import settings
from django.db import DatabaseError
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _

from evidence import feed, installation
from evidence.errors import Refusal, Unavailable
from forge_site.celery import QUEUES
from forge_site.status import pulse
from missions import hosts
from missions.hosts import FULL_BELOW_BYTES
from missions.sandbox import reporting_faults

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


def brokers() -> str:
    """A team's web host may have no broker of its own."""
    known = [host for host in hosts.heard() if host.threads]
    if not (working := [host for host in known if not host.fault]):
        raise Unavailable(
            known[0].fault if known else _("No host has workers. Start `forge worker`.")
        )
    return ", ".join(f"{host.name}: {host.broker and host.broker['backend']}" for host in working)


def queue() -> str:
    import redis

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=2) as client:
            client.ping()
    except redis.RedisError as error:
        raise Unavailable(f"Redis: {error}") from None
    return _("It answers.")


def store() -> str:
    installation.check_store()
    return _("It answers.")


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
    checks = {check.__name__: check for check in (database, disk, sandbox, workers)}
    checks |= {"sandbox": brokers, "store": store} if settings.FORGE_TEAM else {}
    checks |= {"queue": queue} if settings.REDIS_URL else {}
    found = {"database": outcome(checks.pop("database"))}
    # Each try at a database that is away would wait anew.
    unknown = (
        () if found["database"][0] or not settings.FORGE_TEAM else ("workers", "sandbox", "store")
    )
    return found | {
        name: found["database"] if name in unknown else outcome(check)
        for name, check in checks.items()
    }

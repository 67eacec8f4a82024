"""Keeps this host's broker and the ledger in step."""

from contextlib import suppress

from django.db.models import Q

from evidence.errors import Unavailable
from missions import hosts, sandbox
from missions.models import ENDED, Operation

_SETTLED = ~Q(state=Operation.State.STARTED) | Q(task__mission__status__in=ENDED)


def reap() -> None:
    """For the sweep, which has nothing to reap on a host without a sandbox."""
    with suppress(Unavailable):
        stop_unwanted_jobs()


def stop_unwanted_jobs(*, dry_run: bool = False) -> list[str]:
    """A mission's job is wanted until its result is committed; any other, while its process lives.

    The broker is asked first. A row is committed before its job starts, and a job without a row
    is attended from before its start, so a job that is just beginning cannot look unwanted.
    """
    with sandbox.reporting_faults() as broker:
        keys = [job["key"] for job in broker.status()["jobs"] if not job["attended"]]
        wanted = Operation.objects.filter(pk__in=keys).exclude(_SETTLED)
        unwanted = sorted({*keys} - {*wanted.values_list("pk", flat=True)})
        for key in () if dry_run else unwanted:
            broker.cancel(key)
            broker.acknowledge(key)
            mine = Operation.objects.filter(pk=key, broker=hosts.this_host())
            mine.update(held_by_broker=False)
    return unwanted


def release_operations(*, dry_run: bool = False) -> list[str]:
    """Settled rows of this host, or of a lost one. Should that come back, it reaps its own jobs."""
    living = [host.name for host in hosts.others()]
    held = Operation.objects.filter(_SETTLED, held_by_broker=True).exclude(broker__in=living)
    keys = sorted(held.values_list("pk", flat=True))
    for key in () if dry_run else keys:
        Operation.objects.filter(pk=key).update(held_by_broker=False)
    return keys

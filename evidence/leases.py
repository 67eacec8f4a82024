"""Leases on rows of work. Each claim raises the epoch, so a replaced worker matches nothing."""

import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import Error, connection, models, transaction
from django.db.models import Case, F, Q, QuerySet, When
from django.utils import timezone

logger = logging.getLogger(__name__)
draining = threading.Event()  # this process is about to end, and claims nothing more
_in_hand: dict["Lease", bool] = {}  # whether a drain waits for it


class Leased(models.Model):
    lease_epoch = models.PositiveIntegerField(default=0)
    lease_owner = models.CharField(
        max_length=300, blank=True
    )  # machine:pid; empty once handed back
    lease_takeovers = models.PositiveIntegerField(default=0)  # from holders that died or stalled
    lease_expires_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True


class LeaseLost(Exception):
    """Somebody else has the work now: stop, and write nothing."""


@dataclass(frozen=True)
class Lease:
    model: type[Leased]
    pk: Any
    epoch: int
    takeovers: int = 0
    lost: threading.Event = field(default_factory=threading.Event, compare=False)

    def write(self, **changes: Any) -> None:
        """Update the row and renew the lease. First in a transaction, it guards all the rest."""
        held = self.model._default_manager.filter(
            pk=self.pk, lease_epoch=self.epoch, lease_expires_at__isnull=False
        )
        if not held.update(**{"lease_expires_at": _expiry(), **changes}):
            self.lost.set()
            raise LeaseLost(self.pk)

    def release(self, **changes: Any) -> None:
        self.write(lease_expires_at=None, **changes)


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.FORGE_LEASE_SECONDS)


def free() -> Q:
    return Q(lease_expires_at=None) | Q(lease_expires_at__lte=timezone.now())


@cache
def _machine() -> str:
    """Where a process id means one process. Clones and containers may share a host name."""
    name = socket.gethostname()
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
        name += f"/{boot}/{os.stat('/proc/self/ns/pid').st_ino}"
    return name


def this_process() -> str:
    return f"{_machine()}:{os.getpid()}"


def claim(unfinished: QuerySet[Any], pk: Any, **changes: Any) -> Lease | None:
    """Take the row if it is among `unfinished` and nobody holds it."""
    # With a join the conditions become a subquery, which PostgreSQL does not check a second time.
    assert unfinished.query.count_active_tables() <= 1, "two claims could both succeed"
    if draining.is_set():
        return None
    let_go = Q(lease_expires_at=None) | Q(lease_owner="")
    with transaction.atomic(savepoint=False):
        taken = unfinished.filter(free(), pk=pk).update(
            lease_epoch=F("lease_epoch") + 1,
            lease_takeovers=F("lease_takeovers") + Case(When(let_go, then=0), default=1),
            lease_owner=this_process(),
            lease_expires_at=_expiry(),
            **changes,
        )
        if not taken:
            return None
        row = unfinished.model._default_manager.filter(pk=pk)
        return Lease(unfinished.model, pk, *row.values_list("lease_epoch", "lease_takeovers").get())


@contextmanager
def renewing(lease: Lease, *, ends: bool = True) -> Iterator[None]:
    """Keep the lease for as long as the block runs; `lease.lost` is set if that fails."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(settings.FORGE_LEASE_SECONDS / 3):
            try:
                lease.write()
            except LeaseLost:
                return
            except Error as error:
                logger.warning("The lease on %s was not renewed: %s", lease.pk, error)
            finally:
                connection.close()

    threading.Thread(target=copy_context().run, args=[renew], name="lease", daemon=True).start()
    _in_hand[lease] = ends
    try:
        yield
    except Error:
        # The database was away. Nobody need wait out the lease, if it is back by now.
        connection.close()
        with suppress(Error, LeaseLost):
            lease.write(lease_expires_at=timezone.now())
        raise
    finally:
        done.set()
        del _in_hand[lease]


def drain(seconds: float) -> None:
    """Claim no more, let work in hand finish for a while, then hand back the rest."""
    draining.set()
    deadline = time.monotonic() + seconds
    while any(list(_in_hand.values())) and time.monotonic() < deadline:
        time.sleep(0.05)
    for lease in list(_in_hand):
        with suppress(LeaseLost):
            # The higher epoch keeps this process's own threads from renewing it.
            lease.write(
                lease_owner="", lease_expires_at=timezone.now(), lease_epoch=lease.epoch + 1
            )


def abandoned(unfinished: QuerySet[Any]) -> QuerySet[Any]:
    """Rows whose lease has run out. A dead process of this host is not waited for."""
    now = timezone.now()
    here = unfinished.filter(lease_owner__startswith=f"{_machine()}:", lease_expires_at__gt=now)
    for owner in set(here.values_list("lease_owner", flat=True)):
        if not _alive(int(owner.rpartition(":")[2])):
            here.filter(lease_owner=owner).update(lease_expires_at=now)
    return unfinished.filter(lease_expires_at__lte=now)


def _alive(pid: int) -> bool:
    import psutil

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

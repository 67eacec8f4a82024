"""Leases on rows of work. Each claim raises the epoch, so a replaced worker matches nothing."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection, models, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

logger = logging.getLogger(__name__)


class Leased(models.Model):
    lease_epoch = models.PositiveIntegerField(default=0)
    lease_owner = models.CharField(max_length=300, blank=True)  # host:pid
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


def _free() -> Q:
    return Q(lease_expires_at=None) | Q(lease_expires_at__lte=timezone.now())


def claim(unfinished: QuerySet[Any], pk: Any, **changes: Any) -> Lease | None:
    """Take the row if it is among `unfinished` and nobody holds it."""
    with transaction.atomic(savepoint=False):
        taken = unfinished.filter(_free(), pk=pk).update(
            lease_epoch=F("lease_epoch") + 1,
            lease_owner=f"{socket.gethostname()}:{os.getpid()}",
            lease_expires_at=_expiry(),
            **changes,
        )
        if not taken:
            return None
        rows = unfinished.model._default_manager.filter(pk=pk)
        return Lease(unfinished.model, pk, rows.values_list("lease_epoch", flat=True).get())


@contextmanager
def renewing(lease: Lease) -> Iterator[None]:
    """Keep the lease for as long as the block runs; `lease.lost` is set if that fails."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(settings.FORGE_LEASE_SECONDS / 3):
            try:
                lease.write()
            except LeaseLost:
                return
            except DatabaseError as error:
                logger.warning("The lease on %s was not renewed: %s", lease.pk, error)
            finally:
                connection.close()

    threading.Thread(target=renew, name="lease", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def abandoned(unfinished: QuerySet[Any]) -> QuerySet[Any]:
    """Rows whose lease has run out. A dead process of this host is not waited for."""
    now = timezone.now()
    here = unfinished.filter(
        lease_owner__startswith=f"{socket.gethostname()}:", lease_expires_at__gt=now
    )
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

"""A queue's message only says that a row has work. One that is lost is made good by a sweep."""

import logging
from importlib import import_module
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet

from evidence import leases

logger = logging.getLogger(__name__)


def ring(task: Any, row_id: object, queue: str) -> None:
    """Inside a transaction, once it has committed."""

    def send() -> None:
        import_module(settings.FORGE_CELERY_APP)  # Without it, Celery would dial its own default.
        try:
            task.apply_async([str(row_id)], queue=queue)
        except Exception as error:  # Kombu passes on some of its transport's own errors.
            logger.warning("%s was not queued, and is left to the sweep: %s", row_id, error)

    if connection.in_atomic_block:
        transaction.on_commit(send)
    else:
        send()


def unanswered(unfinished: QuerySet[Any], workers: int) -> list[Any]:
    """The oldest rows that nobody holds, as many as this process has idle workers for."""
    rows = unfinished.order_by("created_at").values_list("pk", flat=True)
    if not rows.exists():
        return []
    leases.abandoned(unfinished)
    busy = unfinished.filter(~leases.free(), lease_owner=leases.this_process()).count()
    return list(rows.filter(leases.free())[: max(workers - busy, 0)])

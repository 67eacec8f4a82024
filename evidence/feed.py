"""Tells watchers that a log has grown. The news carries nothing: watchers read the rows.

An append in this process wakes them at once. One poller, which runs only while somebody watches,
notices appends by other processes.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from django.db import DatabaseError, connection

from evidence.models import Event, Log

POLL_SECONDS = 0.1
ANY = UUID(int=0)  # stands for every log; its number is the newest event's row
logger = logging.getLogger(__name__)


@dataclass
class _Watched:
    announced: int = 0
    callbacks: list[Callable[[], object]] = field(default_factory=list)


_lock = threading.Lock()
_watched: dict[UUID, _Watched] = {}
_polling = False


def announce(run_id: UUID, number: int) -> None:
    with _lock:
        watched = _watched.get(run_id)
        if watched is None or number <= watched.announced:
            return
        watched.announced = number
        callbacks = list(watched.callbacks)
    for callback in callbacks:
        callback()


@contextmanager
def subscribed(run_id: UUID, callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback`, from any thread, when the log grows. It must not block or raise."""
    global _polling
    with _lock:
        watched = _watched.setdefault(run_id, _Watched())
        watched.callbacks.append(callback)
        if not _polling:
            _polling = True
            threading.Thread(target=_poll, name="feed", daemon=True).start()
    try:
        yield
    finally:
        with _lock:
            watched.callbacks.remove(callback)
            if not watched.callbacks:
                del _watched[run_id]


@contextmanager
def watching(run_id: UUID) -> Iterator[Callable[[float | None], bool]]:
    """Yield `wait(timeout)`. Read the rows, then wait: news in between is not lost."""
    bell = threading.Event()

    def wait(timeout: float | None) -> bool:
        rang = bell.wait(timeout)
        bell.clear()
        return rang

    with subscribed(run_id, bell.set):
        yield wait


def newest_row() -> int:
    return Event.objects.order_by("-pk").values_list("pk", flat=True).first() or 0


def _poll() -> None:
    global _polling
    while True:
        time.sleep(POLL_SECONDS)
        with _lock:
            run_ids = list(_watched)
            _polling = bool(run_ids)
        if not run_ids:
            connection.close()
            return
        try:
            logs = list(Log.objects.filter(id__in=run_ids).values_list("id", "last_number"))
            logs += [(ANY, newest_row())] if ANY in run_ids else []
        except DatabaseError as error:
            logger.warning("The event feed cannot read the database: %s", error)
            connection.close()
            continue
        for run_id, number in logs:
            announce(run_id, number)

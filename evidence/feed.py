"""Tells watchers that a log has grown. The news carries nothing: watchers read the rows.

An append in this process wakes them at once, and with Redis so does one in any other. One poller,
which runs only while somebody watches, notices the rest.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings
from django.db import Error, connection

from evidence import locks
from evidence.models import Event, Log

POLL_SECONDS = 0.1
POLL_SECONDS_BESIDE_REDIS = 0.5
Topic = UUID | str  # one log, or one kind of event in any log
logger = logging.getLogger(__name__)


@dataclass
class _Watched:
    announced: int = 0
    callbacks: list[Callable[[], object]] = field(default_factory=list)


_lock = threading.Lock()
_watched: dict[Topic, _Watched] = {}
_polling = False


def publish(run_id: UUID, number: int, kind: str) -> None:
    announce(run_id, number, kind)
    if settings.REDIS_URL:
        from evidence import relay

        relay.send(run_id, number, kind)


def announce(run_id: UUID, number: int, kind: str) -> None:
    _wake(run_id, number)
    _wake(kind)


def _wake(topic: Topic, number: int = 0) -> None:
    with _lock:
        watched = _watched.get(topic)
        if watched is None or 0 < number <= watched.announced:
            return
        watched.announced = number
        callbacks = list(watched.callbacks)
    for callback in callbacks:
        callback()


@contextmanager
def subscribed(topic: Topic, callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback`, from any thread, when there is news. It must not block or raise."""
    global _polling
    with _lock:
        watched = _watched.setdefault(topic, _Watched())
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
                del _watched[topic]


@contextmanager
def watching(run_id: UUID) -> Iterator[Callable[[float | None], bool]]:
    """Yield `wait(timeout)`. Read the rows, then wait: news in between is not lost."""
    bell = threading.Event()

    def wait(timeout: float | None) -> bool:
        locks.rest()
        rang = bell.wait(timeout)
        bell.clear()
        return rang

    with subscribed(run_id, bell.set):
        yield wait


def newest_row() -> int:
    return Event.objects.order_by("-pk").values_list("pk", flat=True).first() or 0


def _poll() -> None:
    global _polling
    if settings.REDIS_URL:
        from evidence import relay

        relay.listen(announce)
    seen: int | None = None
    while True:
        time.sleep(POLL_SECONDS_BESIDE_REDIS if settings.REDIS_URL else POLL_SECONDS)
        with _lock:
            topics = list(_watched)
            _polling = bool(topics)
        if not topics:
            connection.close()
            return
        try:
            run_ids = [topic for topic in topics if isinstance(topic, UUID)]
            for log in Log.objects.filter(id__in=run_ids).values_list("id", "last_number"):
                _wake(*log)
            kinds = [topic for topic in topics if isinstance(topic, str)]
            seen = _look_for_kinds(kinds, seen) if kinds else None
        except Error as error:
            logger.warning("The event feed cannot read the database: %s", error)
            connection.close()


def _look_for_kinds(kinds: list[str], seen: int | None) -> int:
    newest = newest_row()
    if seen is not None:
        since = Event.objects.filter(pk__gt=seen, kind__in=kinds).values_list("kind", flat=True)
        kinds = list(since.distinct()) if newest != seen else []
    for kind in kinds:  # On the first look, any of them may have been missed.
        _wake(kind)
    return newest

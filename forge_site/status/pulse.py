"""Servers note which of their threads live, so that any process can tell whether work would run."""

import socket
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from forge_site.status.models import Heartbeat

EVERY_SECONDS = 10
SILENT_AFTER = timedelta(seconds=45)  # a write may wait 30 s for its turn

_watched: list[threading.Thread] = []
_last: tuple[list[str], float] | None = None


def watched_thread(name: str, target: Callable[[], object]) -> None:
    _watched.append(thread := threading.Thread(target=target, name=name, daemon=True))
    thread.start()


def record() -> None:
    """The sweep calls this, so a sweep that hangs, or cannot write, shows as silence."""
    global _last
    names = [thread.name for thread in _watched if thread.is_alive()]
    state = names, time.monotonic() // EVERY_SECONDS
    if state != _last:
        Heartbeat(socket.gethostname(), names, timezone.now()).save()
        _last = state


def alive() -> list[str]:
    """A name for each living thread, of every server that has been heard from lately."""
    heard = Heartbeat.objects.filter(seen_at__gt=timezone.now() - SILENT_AFTER)
    return [name for names in heard.values_list("threads", flat=True) for name in names]

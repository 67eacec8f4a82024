"""Servers note which of their threads live, so that any process can tell whether work would run."""

import threading
from collections.abc import Callable

from missions import hosts

_watched: list[threading.Thread] = []


def watched_thread(name: str, target: Callable[[], object]) -> None:
    _watched.append(thread := threading.Thread(target=target, name=name, daemon=True))
    thread.start()


def record() -> None:
    """The sweep calls this, so a sweep that hangs, or cannot write, shows as silence."""
    hosts.report([thread.name for thread in _watched if thread.is_alive()])


def alive() -> list[str]:
    """A name for each living thread, of every server that has been heard from lately."""
    return [name for names in hosts.heard().values_list("threads", flat=True) for name in names]

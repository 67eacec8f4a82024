"""Long polls. Each takes a thread while it waits, but no connection from the pool."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from uuid import UUID

from rest_framework import serializers
from rest_framework.exceptions import Throttled
from rest_framework.request import Request

from evidence import feed, locks
from missions.api.common import validated

MAX_WAIT_SECONDS = 300
MAX_WAITING = 500  # for one account, in one process
HUNG_UP = "hung_up"  # in the ASGI scope: a Future that is done once the client has gone

_lock = threading.Lock()
_waiting: Counter[object] = Counter()


class WaitQuery(serializers.Serializer):
    wait = serializers.FloatField(
        min_value=0, required=False, help_text=f"Seconds to wait; at most {MAX_WAIT_SECONDS} count."
    )


@contextmanager
def _a_place(account: object) -> Iterator[None]:
    with _lock:
        if _waiting[account] >= MAX_WAITING:
            raise Throttled(1, f"An account may have {MAX_WAITING} calls waiting at once.")
        _waiting[account] += 1
    try:
        yield
    finally:
        with _lock:
            _waiting[account] -= 1


def wait_until(
    request: Request, run_id: UUID, settled: Callable[[], bool], default: float = 0
) -> None:
    """Honour `?wait=SECONDS`: return as soon as `settled()`, which is asked after each event."""
    seconds = validated(WaitQuery, request.query_params).get("wait", default)
    if not seconds > 0:
        return
    deadline, bell = time.monotonic() + min(seconds, MAX_WAIT_SECONDS), threading.Event()
    hung_up = getattr(request, "scope", {}).get(HUNG_UP) or Future()
    hung_up.add_done_callback(lambda _: bell.set())
    with _a_place(request.user.pk), feed.subscribed(run_id, bell.set):
        while not (hung_up.done() or settled()) and (left := deadline - time.monotonic()) > 0:
            locks.rest()
            bell.wait(left)
            bell.clear()

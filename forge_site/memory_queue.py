"""Kombu's in-memory transport, woken by each message instead of polling for it."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

_arrival = threading.Condition()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **kwargs: Any) -> None:
        with _arrival:
            super()._put(queue, message, **kwargs)
            _arrival.notify_all()


class Transport(memory.Transport):
    Channel = Channel
    channels: Any
    cycle: Any

    def drain_events(self, connection: Any, timeout: Any = None, **_: Any) -> None:
        with _arrival:
            _arrival.wait_for(self._has_mail, timeout)
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            raise TimeoutError from None

    def _has_mail(self) -> bool:
        return any(
            channel._size(queue) for channel in self.channels for queue in channel._active_queues
        )

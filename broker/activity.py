"""The threads that keep the daemon alive."""

import threading
from collections import Counter
from collections.abc import Callable


class Activity:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running: Counter[str] = Counter()
        self._waits_for_clients = True
        self._over = False

    def serve_client(self, function: Callable[[], None]) -> None:
        self._spawn("client", function)

    def work(self, function: Callable[[], None]) -> None:
        self._spawn("work", function)

    def stop_waiting_for_clients(self) -> None:
        with self._changed:
            self._waits_for_clients = False
            self._changed.notify()

    def wait_until_idle(self) -> None:
        """Nothing starts afterwards: a late client gets no answer, and asks the next daemon."""
        with self._changed:
            while self._running["work"] or (self._waits_for_clients and self._running["client"]):
                self._changed.wait(1)  # A signal that another thread catches wakes no endless wait.
            self._over = True

    def _spawn(self, kind: str, function: Callable[[], None]) -> None:
        def run() -> None:
            try:
                function()
            finally:
                with self._changed:
                    self._running[kind] -= 1
                    self._changed.notify()

        with self._changed:
            if not self._over:
                threading.Thread(target=run, daemon=True).start()
                self._running[kind] += 1

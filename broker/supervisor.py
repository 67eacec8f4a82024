"""Runs one sandbox to its end, and ends it early for a limit or a cancel."""

import threading
import time
from collections.abc import Callable

from broker.backends.base import Box
from broker.disk import DiskBudget
from broker.errors import DiskFull
from broker.logs import Capture
from broker.protocol import Stop

_SHORTEST_PAUSE, _FIRST_PAUSE, _USUAL_PAUSE, _LONGEST_PAUSE = 0.0005, 0.002, 0.02, 0.25


class Supervisor:
    def __init__(self) -> None:
        self.stopped_by: Stop | None = None
        self._over = threading.Event()
        self._fault: Exception | None = None

    def stop(self, reason: Stop) -> None:
        if not self._over.is_set():
            self.stopped_by = self.stopped_by or reason
            self._over.set()

    def run(
        self, box: Box, stdout: Capture, stderr: Capture, disk: DiskBudget, timeout: float
    ) -> tuple[int, float]:
        """The exit code and the seconds taken. On return, none of the processes is left."""
        if disk.look_at_host().full:
            raise DiskFull
        host = threading.Thread(target=self._watch_host, args=[disk])
        host.start()
        threading.Thread(target=self._keep_looking, args=[box.limit_hit]).start()

        def disk_hit() -> Stop | None:
            return "disk" if disk.exceeded_now(box.processes) else None

        try:
            box.start()
            began = time.monotonic()
            threading.Thread(target=self._keep_looking, args=[disk_hit]).start()
            threading.Thread(target=self._kill_when_due, args=[box, disk, timeout]).start()
            exit_code = box.wait(stdout, stderr)
            seconds = time.monotonic() - began
        except BaseException:
            box.kill()
            raise
        finally:
            self._over.set()
            host.join()
        if self._fault:
            raise self._fault
        # The program may have ended between two looks.
        self.stopped_by = (
            self.stopped_by or box.limit_hit() or ("disk" if disk.exceeded() else None)
        )
        disk.look_at_host()
        for stream in (stdout, stderr):
            disk.hear(stream.since(0)[0])
        # A write may have failed, so neither the numbers nor a crash are the experiment's own.
        if disk.host_was_full and self.stopped_by not in ("disk", "cancelled", "lost"):
            raise DiskFull
        return exit_code, seconds

    def _watch_host(self, disk: DiskBudget) -> None:
        """The less is free, the sooner the next look."""
        while not (space := disk.look_at_host()).full:
            if self._over.wait(min(max(space.seconds_to_fill, _SHORTEST_PAUSE), _USUAL_PAUSE)):
                return
        self._over.set()

    def _keep_looking(self, look: Callable[[], Stop | None]) -> None:
        pause, began = _FIRST_PAUSE, time.monotonic()
        try:
            while not self._over.wait(pause):
                spent = time.thread_time()
                if reason := look():
                    self.stop(reason)
                # Often at first, for brief programs; then at about 3% of a core at most.
                floor = min(_FIRST_PAUSE + (time.monotonic() - began) / 100, _USUAL_PAUSE)
                pause = min(max(floor, 30 * (time.thread_time() - spent)), _LONGEST_PAUSE)
        except Exception as error:  # A sandbox must not run on unwatched.
            if not self._over.is_set():
                self._fault = error
                self._over.set()

    def _kill_when_due(self, box: Box, disk: DiskBudget, timeout: float) -> None:
        if not self._over.wait(min(timeout, threading.TIMEOUT_MAX)):
            self.stop("timeout")
        if self.stopped_by or self._fault or disk.host_was_full:
            box.kill()

"""Who may run now."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from broker.backends.base import Backend
from broker.protocol import Limits

# `cpus` is a ceiling, and most programs use one core of it. Memory is not overcommitted.
_CPU_OVERCOMMIT = 3


class _Ticket:
    def __init__(self, limits: Limits, machine: Backend) -> None:
        self.limits, self.machine = limits, machine
        self.running = False

    def fits_beside(self, others: list["_Ticket"]) -> bool:
        if not others:
            return True
        together = [ticket.limits for ticket in (self, *others)]
        if sum(limits["memory_mb"] for limits in together) > self.machine.memory_mb:
            return False
        cpus = sum(ticket.limits["cpus"] for ticket in others)
        # One place beyond the cap is kept for a job that is shorter than all that run.
        timeout = self.limits["timeout_seconds"]
        if any(ticket.limits["timeout_seconds"] <= timeout for ticket in others):
            cpus += self.limits["cpus"]
        return cpus <= self.machine.cpus * _CPU_OVERCOMMIT


class Admission:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tickets: list[_Ticket] = []

    @contextmanager
    def place(
        self, limits: Limits, machine: Backend, keep_waiting: Callable[[], bool]
    ) -> Iterator[None]:
        ticket = _Ticket(limits, machine)
        try:
            with self._changed:
                self._tickets.append(ticket)
                self.review()
                while not ticket.running and keep_waiting():
                    self._changed.wait()
            yield
        finally:
            with self._changed:
                self._tickets.remove(ticket)
                self.review()

    def review(self) -> None:
        with self._changed:
            running = [ticket for ticket in self._tickets if ticket.running]
            older: list[_Ticket] = []
            for ticket in self._tickets:
                if not ticket.running and ticket.fits_beside(running):
                    ticket.running = True
                    running.append(ticket)
                if ticket.running:
                    older.append(ticket)
                elif ticket.fits_beside(older):
                    break  # Only jobs that overtook it are in its way, so no more may.
            self._changed.notify_all()

"""Who may run now. The broker asks this of its jobs, and a worker of the waiting missions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from broker.protocol import Limits

if TYPE_CHECKING:
    from broker.backends.base import Backend

# `cpus` is a ceiling, and most programs use one core of it. Memory is not overcommitted.
_CPU_OVERCOMMIT = 3


@dataclass(eq=False)
class Ticket:
    cpus: float
    memory_mb: int
    timeout_seconds: float
    running: bool = False


def admit(oldest_first: list[Ticket], cpus: int, memory_mb: int) -> None:
    """Sets `running` on each ticket that may start on a machine of this size."""

    def fits(ticket: Ticket, others: list[Ticket]) -> bool:
        if not others:
            return True
        if sum(one.memory_mb for one in (ticket, *others)) > memory_mb:
            return False
        wanted = sum(min(other.cpus, cpus) for other in others)
        # One place beyond the cap is kept for a job that is shorter than all that run.
        if any(other.timeout_seconds <= ticket.timeout_seconds for other in others):
            wanted += min(ticket.cpus, cpus)
        return wanted <= cpus * _CPU_OVERCOMMIT

    running = [ticket for ticket in oldest_first if ticket.running]
    older: list[Ticket] = []
    for ticket in oldest_first:
        if not ticket.running and fits(ticket, running):
            ticket.running = True
            running.append(ticket)
        if ticket.running:
            older.append(ticket)
        elif fits(ticket, older):
            break  # Only jobs that overtook it are in its way, so no more may.


class Admission:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tickets: list[Ticket] = []
        self._size = (0, 0)

    @contextmanager
    def place(
        self, limits: Limits, machine: "Backend", keep_waiting: Callable[[], bool]
    ) -> Iterator[None]:
        ticket = Ticket(limits["cpus"], limits["memory_mb"], limits["timeout_seconds"])
        try:
            with self._changed:
                self._size = machine.cpus, machine.memory_mb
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
            admit(self._tickets, *self._size)
            self._changed.notify_all()

"""Runs missions in this process, with the same worker function that the queues call."""

import importlib
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from uuid import UUID

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from evidence import events, feed, leases
from evidence.errors import Conflict
from missions import hosts, lifecycle, placement
from missions.cli.progress import display
from missions.models import SETTLED, UNFINISHED, Attempt, Mission, WorkStatus


def drive(mission_id: UUID) -> None:
    """Returns when the mission has ended or needs a person, whoever did the work."""
    from missions import worker

    attempts = Attempt.objects.filter(task__mission_id=mission_id, status__in=UNFINISHED)
    with feed.watching(mission_id) as wait:
        while not Mission.objects.filter(pk=mission_id, status__in=SETTLED).exists():
            # Only an attempt that follows a fault has a back-off to sit out.
            retried = Q(task__attempts__status=WorkStatus.RETRYABLE, due_at__gt=timezone.now())
            ours = placement.not_running_elsewhere(attempts, hosts.others())
            due = ours.filter(status=WorkStatus.PENDING).exclude(pk__in=attempts.filter(retried))
            if attempt := due.first() or leases.abandoned(ours).first():
                worker.run_attempt(attempt.pk)
            else:
                wait(0.5)


@contextmanager
def _on_interrupt(bell: "SimpleQueue[object]") -> Iterator[None]:
    """The first Ctrl-C or SIGTERM rings; a second one ends the process in the usual way."""
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def interrupted(*_: object) -> None:
        restore()
        bell.put(KeyboardInterrupt())

    for number in earlier:
        signal.signal(number, interrupted)
    try:
        yield
    finally:
        restore()


def _load_what_sealing_needs() -> None:
    """While the experiment runs, this process has nothing else to do."""
    importlib.import_module("evidence.bundle.crate")


def follow(missions: list[Mission]) -> None:
    """Drive the missions side by side and show their progress. Ctrl-C cancels them."""
    bell: SimpleQueue[object] = SimpleQueue()

    def work(mission: Mission) -> None:
        try:
            drive(mission.pk)
            bell.put(mission)
        except Exception as error:
            bell.put(error)
        finally:
            connection.close()

    shown = dict.fromkeys(missions, 0)
    left = len(missions)
    with ExitStack() as stack:
        stack.enter_context(_on_interrupt(bell))
        screen = stack.enter_context(display())
        for mission in missions:
            stack.enter_context(feed.subscribed(mission.pk, lambda: bell.put(None)))
            screen.line(f"Mission {mission.pk}: {mission.title}")
            threading.Thread(target=work, args=(mission,), daemon=True).start()
        while left:
            try:
                news = bell.get(timeout=0.5)  # or a Ctrl-C that another thread caught would wait
            except Empty:
                continue
            if isinstance(news, Exception):
                raise news
            left -= isinstance(news, Mission)
            for number, mission in enumerate(missions, 1):
                if isinstance(news, KeyboardInterrupt):
                    with suppress(Conflict):
                        lifecycle.cancel(mission)
                for event in events.after(mission.pk, shown[mission]):
                    screen.show(event, f"[{number}] " * (len(missions) > 1))
                    shown[mission] = event.number
                    if event.kind == "run.phase":
                        _load_what_sealing_needs()

"""Writes a working run's log without making the run wait for the database."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from django.db import connection, transaction

from evidence import events, feed, locks
from evidence.events import Entry
from evidence.leases import Lease
from studio.log import tallies
from studio.log.state import RunState


class Journal:
    """Keeps only the fold, which is enough for work that is no run."""

    def __init__(self, state: RunState) -> None:
        self.state = state

    def write(self, entry: Entry) -> None:
        if not self.state.repeats(entry):
            self.state.apply(entry)
            self._keep(entry)

    async def stored(self) -> None:
        """Return once all that was written would survive a crash."""

    def _keep(self, entry: Entry) -> None:
        pass


class RunJournal(Journal):
    """One thread stores the entries in order, in batches, for as long as the lease holds."""

    def __init__(self, state: RunState, lease: Lease, listener: Callable[[Entry], None]) -> None:
        super().__init__(state)
        # Fails when nothing more can be stored, as after a cancellation.
        self.ended: Future[None] = Future()
        self.ended.set_running_or_notify_cancel()
        self._lease, self._listener = lease, listener
        self._queue: SimpleQueue[Entry | Future[None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._store_all, name="journal", daemon=True)
        self._thread.start()

    async def stored(self) -> None:
        mark: Future[None] = Future()
        self._queue.put(mark)
        await asyncio.wrap_future(mark)

    def close(self) -> None:
        self._queue.put(self.ended)
        self._thread.join()

    def _keep(self, entry: Entry) -> None:
        self._queue.put(entry)
        self._listener(entry)

    def _look_at_the_lease(self) -> None:
        # Somebody else has written to this log, so the run may have been cancelled.
        if threading.current_thread() is not self._thread:
            self._queue.put(None)

    def _store_all(self) -> None:
        try:
            with feed.subscribed(self._lease.pk, self._look_at_the_lease):
                while self._store_batch():
                    pass
        except Exception as error:
            self.ended.set_exception(error)
        else:
            self.ended.set_result(None)
        finally:
            connection.close()

    def _store_batch(self) -> bool:
        batch = [self._queue.get()]
        batch += [self._queue.get() for _ in range(self._queue.qsize())]
        with transaction.atomic():
            self._lease.write()
            for item in batch:
                if isinstance(item, Entry):
                    events.append(self._lease.pk, item)
            tallies.count(self._lease.pk, batch)
        locks.rest()
        for mark in (item for item in batch if isinstance(item, Future)):
            if mark is self.ended:
                return False
            if mark.set_running_or_notify_cancel():
                mark.set_result(None)
        return True

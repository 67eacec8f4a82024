"""The folder's jobs: starting each once, and clearing up after them and after a dead daemon."""

import os
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from broker import collection, eviction, machine, reaping, runner, trees, workspace
from broker.activity import Activity
from broker.admission import Admission
from broker.backends import Backends
from broker.backends.base import Backend
from broker.blobs import fresh_name, making
from broker.cache import Cache, Fetch
from broker.errors import BrokerError, UnknownJob, as_fault
from broker.protocol import Job, RunningJob, Trimmed
from broker.records import Record

_SECONDS_TO_BE_COLLECTED = 5


class _Cancelled(Exception):
    pass


class Jobs:
    def __init__(self, folder: Path, activity: Activity, backend: str, guarded: bool) -> None:
        self.cache = Cache(folder)
        self.backends = Backends(folder, backend)
        self._folder, self._activity, self._guarded = folder, activity, guarded
        self._results, self._work = folder / "results", folder / "work"
        self._admission = Admission()
        self._lock = threading.Condition()  # notified when a job is forgotten
        self._records: dict[str, Record] = {}
        self._live: set[str] = set()  # the names of the work folders in use
        self._acknowledged: deque[str] = deque(maxlen=10_000)
        self._uploads: dict[threading.Event, str] = {}
        self._guard: subprocess.Popen[bytes] | None = None
        self._closed = False

    def recover(self) -> None:
        self.cache.clear_scratch()
        for folder in (self._results, self._work):
            folder.mkdir(exist_ok=True)
        boot = self._folder / "boot"
        # Nothing here is flushed to disk, so a power cut may have torn any of it.
        if rebooted := not boot.exists() or boot.read_bytes() != machine.boot().encode():
            self.cache.discard_all()
            self._activity.work(self.cache.empty_bin)
        for folder in self._results.iterdir():
            if record := Record.load(folder, lambda r: None if rebooted else collection.resume(r)):
                self._records[record.key] = record
            else:
                self._activity.work(partial(trees.delete, folder))
        for folder in self._reap():
            self._activity.work(partial(workspace.delete, folder))
        if rebooted:
            with suppress(OSError):  # On a full disk, the next daemon starts afresh too.
                boot.write_text(machine.boot())

    def tidy(self) -> None:
        for folder in self._reap():
            workspace.delete(folder)
        for record in list(self._records.values()):
            record.save()

    def trim(self, max_bytes: int, dry_run: bool) -> Trimmed:
        with making("trim"):
            if not dry_run:
                self.tidy()
            return eviction.trim(self.cache, self.backends.available(), max_bytes, dry_run)

    def start(self, job: Job, backend_name: str, fetch: Fetch) -> None:
        key = job["key"]
        if self._has(key):
            return
        self._check_welcome(key)
        cancelled = threading.Event()

        def fetch_until_cancelled(sha256: str) -> Iterator[bytes]:
            for chunk in fetch(sha256):
                if cancelled.is_set():
                    raise _Cancelled
                yield chunk

        with self._lock:
            self._uploads[cancelled] = key
        try:
            backend = self.backends.choose(backend_name)
            with ExitStack() as held:
                with suppress(_Cancelled):
                    self.cache.supply(job, backend, fetch_until_cancelled, held)
                with self._lock:
                    if not self._has(key):
                        self._register(job, backend, cancelled.is_set(), held)
        finally:
            with self._lock:
                del self._uploads[cancelled]

    def get(self, key: str) -> Record:
        if record := self._records.get(key):
            return record
        raise UnknownJob(f"The broker has no job {key!r}.")

    def summaries(self, attended: list[str]) -> list[RunningJob]:
        with self._lock:
            return [record.summary(key in attended) for key, record in self._records.items()]

    def cancel(self, key: str) -> None:
        with self._lock:
            for cancelled, uploading in self._uploads.items():
                if uploading == key:
                    cancelled.set()
            if record := self._records.get(key):
                record.stop("cancelled")
        self._admission.review()

    def acknowledge(self, key: str) -> None:
        self._acknowledged.append(key)
        self._forget(key)

    def _forget(self, key: str) -> None:
        def delete(record: Record) -> None:
            record.wait()
            trees.delete(record.folder)

        with self._lock:
            if record := self._records.pop(key, None):
                record.erase()
                record.stop("cancelled")
                self._admission.review()
                self._activity.work(partial(delete, record))
                self._lock.notify_all()

    def drain(self, seconds: float) -> None:
        """Takes no new job. Returns once the running ones are handed back, or the time is up."""
        deadline = time.monotonic() + seconds
        with self._lock:
            self._closed = True
            for record in self._records.values():
                if record.phase == "waiting":
                    record.stop("lost")
            running = [record for record in self._records.values() if not record.finished]
        self._admission.review()
        for record in running:
            record.wait(deadline - time.monotonic())
        keys = {record.key for record in running}
        with self._lock:
            grace = min(deadline - time.monotonic(), _SECONDS_TO_BE_COLLECTED)
            self._lock.wait_for(lambda: keys.isdisjoint(self._records), grace)

    def abandon_all(self) -> None:
        with self._lock:
            self._closed = True
            for record in self._records.values():
                record.stop("lost")
        self._admission.review()

    def _has(self, key: str) -> bool:
        # A job that ended in a fault of ours may be tried again.
        return bool((record := self._records.get(key)) and not record.fault)

    def _reap(self) -> list[Path]:
        return reaping.reap(self._work, self.backends, self._live.__contains__)

    def _check_welcome(self, key: str) -> None:
        if key in self._acknowledged:  # A worker that was paused past its lease may ask.
            raise BrokerError(f"Job {key} is over, and does not run again.")
        if self._closed:
            raise BrokerError("The sandbox broker is shutting down. Try again.")

    def _register(self, job: Job, backend: Backend, cancelled: bool, held: ExitStack) -> None:
        self._check_welcome(job["key"])
        self._forget(job["key"])
        if self._guarded and not self._guard:
            self._guard = self._post_guard()
        bare = runner.bare_result(job, backend, self.cache)
        record = Record.create(self._results / fresh_name(), job["key"], bare)
        if cancelled:
            record.stop("cancelled")
        else:
            self._activity.work(partial(self._run, job, record, backend, held.pop_all()))
        self._records[job["key"]] = record

    def _run(self, job: Job, record: Record, backend: Backend, held: ExitStack) -> None:
        folder = self._work / f"{backend.name}-{record.folder.name}"
        keep_waiting = partial(record.enter, "waiting")
        self._live.add(folder.name)
        held.callback(self._live.remove, folder.name)
        with held:
            with ExitStack() as afterwards:  # Unwound once the result is out.
                try:
                    with self._admission.place(record.bare["limits"], backend, keep_waiting):
                        run = runner.Run(job, record, backend, self.cache, afterwards)
                        record.finish(run.execute(folder))
                except Exception as error:
                    record.fail(str(as_fault(error)))
            # Not reached if a sandbox could not be removed: the folder then has it reaped later.
            workspace.delete(folder)
        record.save()

    def _post_guard(self) -> subprocess.Popen[bytes]:
        """A shell that outlives us. If we leave work behind, it starts a daemon to reap it."""
        script = 'read -r _; [ -z "$(ls -A "$0")" ] || exec "$@"'
        daemon = [sys.executable, "-P", "-X", "utf8", "-m", "broker", os.fspath(self._folder)]
        return subprocess.Popen(
            ["/bin/sh", "-c", script, self._work, *daemon],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

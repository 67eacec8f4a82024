"""The folder's jobs: starting each once, and clearing up after them and after a dead daemon."""

import os
import re
import subprocess
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from broker import runner, trees
from broker.activity import Activity
from broker.admission import Admission
from broker.backends import Backends
from broker.backends.base import Backend
from broker.blobs import fresh_name
from broker.cache import Cache, Fetch
from broker.errors import BrokerError, UnknownJob
from broker.protocol import Job, RunningJob
from broker.records import Record


class _Cancelled(Exception):
    pass


class Jobs:
    def __init__(self, folder: Path, activity: Activity) -> None:
        self.cache = Cache(folder)
        self.backends = Backends(folder)
        self._folder, self._activity = folder, activity
        self._results, self._work = folder / "results", folder / "work"
        self._admission = Admission()
        self._lock = threading.RLock()
        self._records: dict[str, Record] = {}
        self._uploads: dict[threading.Event, str] = {}
        self._guard: subprocess.Popen[bytes] | None = None
        self._closed = False

    def recover(self) -> None:
        self.cache.discard_parcels()
        for folder in (self._results, self._work, self.cache.scratch):
            folder.mkdir(exist_ok=True)
        # A work folder outlives its sandboxes, and is named for their back end.
        for name in {folder.name.partition("-")[0] for folder in self._work.iterdir()}:
            with suppress(BrokerError):  # Left for a daemon that can reach the engine.
                self.backends.choose(name).reap()
                for folder in self._work.glob(f"{name}-*"):
                    self._activity.work(partial(trees.delete, folder))
        for folder in self._results.iterdir():
            if record := Record.load(folder):
                self._records[record.key] = record
            else:
                self._activity.work(partial(trees.delete, folder))

    def start(self, job: Job, backend_name: str, fetch: Fetch) -> None:
        _check_names(job)
        key = job["key"]
        if self._has(key):
            return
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
            with suppress(_Cancelled):
                self.cache.supply(job, backend, fetch_until_cancelled)
            with self._lock:
                if not self._has(key):
                    self._register(job, backend, cancelled.is_set())
        finally:
            with self._lock:
                del self._uploads[cancelled]

    def get(self, key: str) -> Record:
        if record := self._records.get(key):
            return record
        raise UnknownJob(f"The broker has no job {key!r}.")

    def summaries(self) -> list[RunningJob]:
        with self._lock:
            return [record.summary() for record in self._records.values()]

    def cancel(self, key: str) -> None:
        with self._lock:
            for cancelled, uploading in self._uploads.items():
                if uploading == key:
                    cancelled.set()
            if record := self._records.get(key):
                record.stop("cancelled")
        self._admission.review()

    def forget(self, key: str) -> None:
        def delete(record: Record) -> None:
            with suppress(BrokerError):
                record.result()
            trees.delete(record.folder)

        with self._lock:
            if record := self._records.pop(key, None):
                record.erase()
                record.stop("cancelled")
                self._admission.review()
                self._activity.work(partial(delete, record))

    def abandon_all(self) -> None:
        with self._lock:
            self._closed = True
            for record in self._records.values():
                record.stop("lost")
        self._admission.review()

    def _has(self, key: str) -> bool:
        # A job that ended in a fault of ours may be tried again.
        return bool((record := self._records.get(key)) and not record.fault)

    def _register(self, job: Job, backend: Backend, cancelled: bool) -> None:
        if self._closed:
            raise BrokerError("The sandbox broker is shutting down. Try again.")
        self.forget(job["key"])
        bare = runner.bare_result(job, backend, self.cache)
        record = Record.create(self._results / fresh_name(), job["key"], bare)
        self._records[job["key"]] = record
        if cancelled:
            record.stop("cancelled")
            return
        self._guard = self._guard or self._post_guard()
        self._activity.work(partial(self._run, job, record, backend))

    def _run(self, job: Job, record: Record, backend: Backend) -> None:
        folder = self._work / f"{backend.name}-{record.folder.name}"
        keep_waiting = partial(record.enter, "waiting")
        with ExitStack() as afterwards:  # Unwound once the result is out.
            try:
                with self._admission.place(record.bare["limits"], backend, keep_waiting):
                    run = runner.Run(job, record, backend, self.cache, afterwards)
                    record.finish(run.execute(folder))
            except BrokerError as error:
                record.fail(str(error))
            except Exception as error:
                traceback.print_exc()
                record.fail(f"The sandbox broker failed: {error}")
        # Not reached if a sandbox could not be removed: the folder then has it reaped later.
        trees.delete(folder)

    def _post_guard(self) -> subprocess.Popen[bytes]:
        """A shell that outlives us. If we leave work behind, it starts a daemon to reap it."""
        script = 'read -r _; [ -z "$(ls -A "$0")" ] || exec "$@"'
        daemon = [sys.executable, "-P", "-X", "utf8", "-m", "broker", os.fspath(self._folder)]
        return subprocess.Popen(
            ["/bin/sh", "-c", script, self._work, *daemon],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )


def _check_names(job: Job) -> None:
    """These become file names and Git arguments."""
    hexadecimal = "[0-9a-f]{64}"
    names = [(job["key"], r"[\w.-]{1,128}"), (job["image_digest"], f"sha256:{hexadecimal}")]
    names += [(item["sha256"], hexadecimal) for item in job["inputs"]]
    if source := job["source"]:
        names += [(source["pack_sha256"], hexadecimal), (source["commit_sha"], "[0-9a-f]{40}")]
    for name, pattern in names:
        if not re.fullmatch(pattern, name, re.ASCII):
            raise BrokerError(f"The job's name or hash {name!r} does not match {pattern}.")

"""What is known of one job, in memory for its watchers and on disk for the next daemon."""

import codecs
import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from broker import trees
from broker.blobs import Blobs
from broker.errors import BrokerError, as_fault
from broker.logs import Capture
from broker.protocol import Progress, Result, RunningJob, Stop

Phase = Literal["waiting", "preparing", "setup", "run", "collecting"]
Streams = dict[Literal["stdout", "stderr"], Capture]
_SECONDS_BETWEEN_TEXTS = 0.25
_ROOM_FOR_THE_RESULT = 64 << 10


class Record:
    def __init__(self, folder: Path, key: str, bare: Result, finished: bool = False) -> None:
        self.folder, self.key = folder, key
        self.files = Blobs(folder / "files", folder)
        self.changed = threading.Condition()
        self.bare = bare  # the result of a job that never got to a step
        self.finished = finished
        self.fault: str | None = None
        self.stopped_by: Stop | None = None
        self._result = bare
        self._unsaved = False
        self._phases: list[tuple[Phase, Streams]] = []
        self._interrupt: Callable[[Stop], None] | None = None
        self._began = self._ended = time.monotonic()

    @classmethod
    def create(cls, folder: Path, key: str, bare: Result) -> "Record":
        record = cls(folder, key, bare)
        try:
            (folder / "files").mkdir(parents=True)
            # True unless we live to replace it.
            record._write({**bare, "stopped_by": "lost"}, final=False)
            (folder / "draft").write_bytes(bytes(_ROOM_FOR_THE_RESULT))  # The disk may fill.
        except OSError:
            trees.delete(folder)
            raise
        return record

    @classmethod
    def load(cls, folder: Path, resume: Callable[["Record"], Result | None]) -> "Record | None":
        try:
            saved = json.loads((folder / "result").read_bytes())
        except (FileNotFoundError, ValueError):  # Acknowledged, or torn by a power cut.
            return None
        record = cls(folder, saved["key"], saved["result"], finished=saved.get("final", True))
        if not record.finished:
            try:
                record.finish(resume(record) or record.bare)
            except Exception as error:
                record.fail(str(as_fault(error)))
        return record

    def save(self) -> None:
        """On a full disk the result is served from memory, and this is called again later."""
        with self.changed, suppress(OSError):
            if self._unsaved and (self.folder / "result").exists():
                self._write(self._result, final=True)
                self._unsaved = False

    def erase(self) -> None:
        with self.changed:
            (self.folder / "result").unlink(missing_ok=True)

    def read(self, sha256: str) -> Iterator[bytes]:
        if sha256 not in self.files.names():
            raise BrokerError(f"The sandbox's result holds no file {sha256[:64]}.")
        try:
            yield from self.files.read(sha256)
        except BrokerError as error:  # As after a power cut. The job may now be started again.
            self.fault = str(error)
            raise

    def enter(self, phase: Phase, streams: Streams | None = None) -> bool:
        """False if the job has been stopped."""
        with self.changed:
            if not self.stopped_by and (not self._phases or self._phases[-1][0] != phase):
                self._phases.append((phase, streams or {}))
                self.changed.notify_all()
            return not self.stopped_by

    def on_stop(self, interrupt: Callable[[Stop], None]) -> None:
        """From here on there may be a sandbox, so only its runner can finish the job."""
        with self.changed:
            self._interrupt = interrupt
            if self.stopped_by:
                interrupt(self.stopped_by)

    def stop(self, reason: Stop) -> None:
        with self.changed:
            self.stopped_by = self.stopped_by or reason
            if self._interrupt:
                self._interrupt(self.stopped_by)
            else:
                self.finish({**self.bare, "stopped_by": self.stopped_by})

    def finish(self, result: Result) -> None:
        with self.changed:
            if not self.finished:
                self._result, self._unsaved = result, True
                self.save()
                self._end()

    def fail(self, fault: str) -> None:
        with self.changed:
            if not self.finished:
                self.fault = fault
                self._end()

    def wait(self, seconds: float | None = None) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.finished, seconds)

    def result(self) -> Result:
        self.wait()
        if self.fault:
            raise BrokerError(self.fault)
        return self._result

    @property
    def phase(self) -> Phase:
        return self._phases[-1][0] if self._phases else "preparing"

    def summary(self, attended: bool) -> RunningJob:
        return RunningJob(
            key=self.key,
            phase="finished" if self.finished else self.phase,
            image_digest=self.bare["image_digest"],
            seconds=(self._ended if self.finished else time.monotonic()) - self._began,
            failed=bool(self.fault),
            attended=attended,
        )

    def watch(self) -> Iterator[Progress]:
        index = 0
        while True:
            with self.changed:
                while not self.finished and index == len(self._phases):
                    self.changed.wait()
                if index == len(self._phases):
                    return
            yield from self._watch_phase(index)
            index += 1

    def _watch_phase(self, index: int) -> Iterator[Progress]:
        phase, streams = self._phases[index]
        yield Progress(phase=phase)
        seen = dict.fromkeys(streams, 0)
        decoders = {name: codecs.getincrementaldecoder("utf-8")("replace") for name in streams}

        def over() -> bool:
            return self.finished or len(self._phases) > index + 1

        def news() -> bool:
            return over() or any(streams[name].written > seen[name] for name in streams)

        last, pause = False, 0.0
        while not last:
            with self.changed:
                self.changed.wait_for(over, pause)
                self.changed.wait_for(news)
                last, pause = over(), _SECONDS_BETWEEN_TEXTS
            for name, capture in streams.items():
                data, seen[name] = capture.since(seen[name])
                if text := decoders[name].decode(data):
                    yield Progress(phase=phase, stream=name, text=text)

    def _end(self) -> None:
        self.finished, self._ended = True, time.monotonic()
        self.changed.notify_all()

    def _write(self, result: Result, final: bool) -> None:
        draft = self.folder / "draft"
        draft.touch()
        with draft.open("r+") as file:  # Over the room that was set aside.
            file.write(json.dumps({"key": self.key, "result": result, "final": final}))
            file.truncate()
        draft.rename(self.folder / "result")

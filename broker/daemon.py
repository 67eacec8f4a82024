"""The daemon's life, and its answer to each call."""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from broker import shapes
from broker.activity import Activity
from broker.errors import BrokerError, NoSandbox, as_fault
from broker.jobs import Jobs
from broker.protocol import Job, Status
from broker.space import Space
from broker.wire import Channel, Hangup

_STALLED_UPLOAD_SECONDS = 300
_SECONDS_BETWEEN_TIDYINGS = 30


class Daemon:
    def __init__(
        self, folder: Path, listener: socket.socket, backend: str = "auto", guarded: bool = True
    ) -> None:
        # The folder keeps others out. What lies below must be readable by the sandbox's user.
        folder.chmod(0o700)
        os.umask(0o022)
        self._listener = listener
        self._attended: list[str] = []
        self._activity = Activity()
        self._jobs = Jobs(folder, self._activity, backend, guarded)

    def serve(self) -> None:
        """Returns once no client is connected and no job or clean-up is left."""
        self._jobs.recover()
        self._listener.setblocking(False)
        with suppress(BlockingIOError):  # Whoever started us is in the queue already.
            while True:
                self._admit(self._listener.accept()[0])
        self._listener.setblocking(True)
        threading.Thread(target=self._accept, daemon=True).start()
        threading.Thread(target=self._keep_tidy, daemon=True).start()
        self._stay()
        self._activity.wait_until_idle()

    def stop(self) -> None:
        self._jobs.abandon_all()
        self._activity.stop_waiting_for_clients()

    def _stay(self) -> None:
        """For as long as this blocks, even an idle daemon stays."""

    def _keep_tidy(self) -> None:
        while True:
            time.sleep(_SECONDS_BETWEEN_TIDYINGS)
            try:
                self._jobs.tidy()
            except Exception as error:
                as_fault(error)

    def _accept(self) -> None:
        while True:
            try:
                self._admit(self._listener.accept()[0])
            except (OSError, RuntimeError) as error:  # Out of descriptors or threads, for now.
                as_fault(error)
                time.sleep(1)

    def _admit(self, connection: socket.socket) -> None:
        connection.setblocking(True)
        self._activity.serve_client(lambda: self._answer(Channel(connection)))

    def _answer(self, channel: Channel) -> None:
        with closing(channel), suppress(Hangup):
            try:
                self._call(channel, **channel.receive())
            except Hangup:
                raise
            except Exception as error:
                channel.send_error(as_fault(error))

    def _call(self, channel: Channel, /, call: str, **arguments: object) -> None:
        if call != "hold":
            channel.send()
        if not (answer := getattr(self, f"_on_{call}", None)):
            raise BrokerError("The sandbox broker is of another version. Restart it.")
        for name, value in arguments.items():
            shapes.check(value, answer.__annotations__.get(name), name)
        answer(channel, **arguments)

    def _on_hold(self, channel: Channel, backend: str) -> None:
        with suppress(NoSandbox):  # Probed now, while the client is still loading.
            self._jobs.backends.choose(backend)
        channel.receive()

    def _on_attend(self, channel: Channel, key: str) -> None:
        self._attended.append(key)
        try:
            channel.send()
            channel.receive()
        finally:
            self._attended.remove(key)

    def _on_status(self, channel: Channel, backend: str) -> None:
        chosen = self._jobs.backends.choose(backend)
        status = Status(
            backend=chosen.name,
            version=chosen.version,
            platform=chosen.platform,
            cpus=chosen.cpus,
            memory_mb=chosen.memory_mb,
            gpus=chosen.gpus,
            disk_full=Space(self._jobs.cache.scratch).full,
            images=[f"sha256:{sha256}" for sha256 in self._jobs.cache.configs.names()],
            jobs=self._jobs.summaries(self._attended),
        )
        channel.send(answer=status)

    def _on_start(self, channel: Channel, job: Job, backend: str) -> None:
        def fetch(sha256: str) -> Iterator[bytes]:
            channel.send(need=sha256)
            return channel.receive_bytes()

        shapes.check_job(job)
        channel.connection.settimeout(_STALLED_UPLOAD_SECONDS)
        self._jobs.start(job, backend, fetch)
        channel.send()

    def _on_watch(self, channel: Channel, key: str) -> None:
        for progress in self._jobs.get(key).watch():
            channel.send(progress=progress)
        channel.send()

    def _on_result(self, channel: Channel, key: str) -> None:
        channel.send(answer=self._jobs.get(key).result())

    def _on_read(self, channel: Channel, key: str, sha256: str) -> None:
        channel.send_bytes(self._jobs.get(key).read(sha256))

    def _on_cancel(self, channel: Channel, key: str) -> None:
        self._jobs.cancel(key)
        channel.send(answer=None)

    def _on_acknowledge(self, channel: Channel, key: str) -> None:
        self._jobs.acknowledge(key)
        channel.send(answer=None)

    def _on_save_image(self, channel: Channel, reference: str, pull: bool) -> None:
        shapes.check_reference(reference)
        channel.send_bytes(self._jobs.backends.save_image(reference, pull))

    def _on_trim(self, channel: Channel, max_bytes: int, dry_run: bool) -> None:
        channel.send(answer=self._jobs.trim(max_bytes, dry_run))

    def _on_stop(self, channel: Channel) -> None:
        self.stop()
        channel.receive()  # The client learns of our exit when this connection closes.

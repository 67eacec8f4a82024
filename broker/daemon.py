"""The daemon's life, and its answer to each call."""

import socket
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from broker.activity import Activity
from broker.errors import BrokerError, NoSandbox
from broker.jobs import Jobs
from broker.protocol import Job, Status
from broker.wire import Channel, Hangup

_STALLED_UPLOAD_SECONDS = 300


class Daemon:
    def __init__(self, folder: Path, listener: socket.socket) -> None:
        self._listener = listener
        self._activity = Activity()
        self._jobs = Jobs(folder, self._activity)

    def serve(self) -> None:
        """Returns once no client is connected and no job or clean-up is left."""
        self._jobs.recover()
        self._listener.setblocking(False)
        with suppress(BlockingIOError):  # Whoever started us is in the queue already.
            while True:
                self._admit(self._listener.accept()[0])
        self._listener.setblocking(True)
        threading.Thread(target=self._accept, daemon=True).start()
        self._activity.wait_until_idle()
        self._jobs.cache.discard_parcels()

    def stop(self) -> None:
        self._jobs.abandon_all()
        self._activity.stop_waiting_for_clients()

    def _accept(self) -> None:
        while True:
            try:
                self._admit(self._listener.accept()[0])
            except OSError:  # Out of descriptors; some will come back.
                traceback.print_exc()
                time.sleep(1)

    def _admit(self, connection: socket.socket) -> None:
        connection.setblocking(True)
        self._activity.serve_client(lambda: self._answer(Channel(connection)))

    def _answer(self, channel: Channel) -> None:
        with closing(channel), suppress(Hangup):
            request = channel.receive()
            call = request.pop("call")
            if call != "hold":
                channel.send()
            try:
                getattr(self, f"_on_{call}")(channel, **request)
            except Hangup:
                raise
            except BrokerError as error:
                channel.send_error(error)
            except Exception as error:
                traceback.print_exc()
                channel.send_error(BrokerError(f"The sandbox broker failed: {error}"))

    def _on_hold(self, channel: Channel, backend: str) -> None:
        with suppress(NoSandbox):  # Probed now, while the client is still loading.
            self._jobs.backends.choose(backend)
        channel.receive()

    def _on_status(self, channel: Channel, backend: str) -> None:
        chosen = self._jobs.backends.choose(backend)
        status = Status(
            backend=chosen.name,
            version=chosen.version,
            platform=chosen.platform,
            cpus=chosen.cpus,
            memory_mb=chosen.memory_mb,
            gpus=chosen.gpus,
            images=[f"sha256:{sha256}" for sha256 in self._jobs.cache.configs.names()],
            jobs=self._jobs.summaries(),
        )
        channel.send(answer=status)

    def _on_start(self, channel: Channel, job: Job, backend: str) -> None:
        def fetch(sha256: str) -> Iterator[bytes]:
            channel.send(need=sha256)
            return channel.receive_bytes()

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
        channel.send_bytes(self._jobs.get(key).files.read(sha256))

    def _on_cancel(self, channel: Channel, key: str) -> None:
        self._jobs.cancel(key)
        channel.send(answer=None)

    def _on_acknowledge(self, channel: Channel, key: str) -> None:
        self._jobs.forget(key)
        channel.send(answer=None)

    def _on_save_image(self, channel: Channel, reference: str, pull: bool) -> None:
        channel.send_bytes(self._jobs.backends.save_image(reference, pull))

    def _on_stop(self, channel: Channel) -> None:
        self.stop()
        channel.receive()  # The client learns of our exit when this connection closes.

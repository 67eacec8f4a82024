"""The way to a folder's broker. Unless that is a service, it starts a daemon when none runs."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from socket import MSG_DONTWAIT, MSG_PEEK
from socket import socket as Socket
from typing import IO, Any

from broker import wire
from broker.errors import BrokerError, NoSandbox, UnknownJob
from broker.protocol import Job, Progress, Result, Status, Trimmed
from broker.wire import Channel, Hangup

__all__ = ["Broker", "BrokerError", "NoSandbox", "UnknownJob"]

_ATTEMPTS = 3
_SECONDS_FOR_A_RESTART = 10
# All that the daemon inherits: how to find Python, the tools and the Docker engine.
_INHERITED = (
    "PATH",
    "HOME",
    "LD_LIBRARY_PATH",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONPYCACHEPREFIX",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_CONFIG",
)


class Broker:
    def __init__(
        self, folder: Path, backend: str = "auto", socket: Path | str | None = None
    ) -> None:
        """With `socket`, the broker is the service that listens there, and `folder` is unused."""
        self._service = Path(socket).absolute() if socket else None
        self._folder = folder.absolute()
        self._backend = backend
        self._hold: Channel | None = None
        self._lock = threading.Lock()

    def launch(self) -> None:
        """Keeps a daemon alive until `close` or this process's end. Does not wait for it."""
        with self._lock:
            if self._service or (self._hold and _is_open(self._hold.connection)):
                return
            if self._hold:
                self._hold.close()
                self._hold = None
            self._hold = self._connect()
            with suppress(Hangup):  # It was just leaving; the next call starts another.
                self._hold.send(call="hold", backend=self._backend)

    def close(self) -> None:
        with self._lock:
            if self._hold:
                self._hold.close()
            self._hold = None

    def status(self) -> Status:
        return self._ask("status", backend=self._backend)

    def start(self, job: Job, open_blob: Callable[[str], IO[bytes]]) -> None:
        """Idempotent by key. `open_blob` is called for each blob that the broker lacks."""
        with closing(self._open("start", job=job, backend=self._backend)) as channel:
            while sha256 := channel.receive().get("need"):
                # After a cancel or a fault the daemon stops reading; its reply says which.
                with open_blob(sha256) as blob, suppress(Hangup):
                    channel.send_bytes(iter(lambda: blob.read(wire.CHUNK), b""))

    @contextmanager
    def attending(self, key: str) -> Iterator[None]:
        """Meanwhile, and while this process lives, `status` shows the job as attended."""
        with closing(self._open("attend", key=key)) as channel:
            channel.receive()
            yield

    def watch(self, key: str) -> Iterator[Progress]:
        """Ends when the job has finished and its sandbox is gone."""
        try:
            with closing(self._open("watch", key=key)) as channel:
                while progress := channel.receive().get("progress"):
                    yield progress
        except Hangup:
            # The next daemon answers once it has reaped what the dead one left.
            self.result(key)

    def result(self, key: str) -> Result:
        return self._ask("result", key=key)

    def read(self, key: str, sha256: str) -> Iterator[bytes]:
        with closing(self._open("read", key=key, sha256=sha256)) as channel:
            yield from channel.receive_bytes()

    def cancel(self, key: str) -> None:
        self._ask("cancel", key=key)

    def acknowledge(self, key: str) -> None:
        self._ask("acknowledge", key=key)

    def save_image(self, reference: str, pull: bool) -> Iterator[bytes]:
        with closing(self._open("save_image", reference=reference, pull=pull)) as channel:
            yield from channel.receive_bytes()

    def trim(self, max_bytes: int, dry_run: bool = False) -> Trimmed:
        """Evicts the least recently used images, sources and inputs that no job needs."""
        return self._ask("trim", max_bytes=max_bytes, dry_run=dry_run)

    def stop(self) -> None:
        """Ends the daemon and waits; its unfinished jobs are "lost". A service is left alone."""
        if not self._service and (connection := wire.connect(self._folder / "socket")):
            with closing(Channel(connection)) as channel, suppress(Hangup):
                channel.send(call="stop")
                while True:
                    channel.receive()
        self.close()

    def _ask(self, call: str, **arguments: object) -> Any:
        def ask() -> Any:
            with closing(self._open(call, **arguments)) as channel:
                return channel.receive()["answer"]

        try:
            return ask()
        except Hangup:
            return ask()

    def _open(self, call: str, **arguments: object) -> Channel:
        for _ in range(_ATTEMPTS):
            self.launch()
            channel = self._connect()
            try:
                channel.send(call=call, **arguments)
                channel.receive()  # From here on, the daemon stays for this call.
            except Hangup:
                channel.close()
            else:
                return channel
        log = "the log of forge-broker" if self._service else self._folder / "log"
        raise BrokerError(f"The sandbox broker does not start. See {log}.")

    def _connect(self) -> Channel:
        if self._service:
            return Channel(_wait_for(self._service))
        deadline = time.monotonic() + 30
        try:
            while not (connection := wire.connect(self._folder / "socket")):
                if time.monotonic() > deadline:
                    raise TimeoutError("another process holds its lock but does not answer")
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if descriptors := wire.claim(self._folder):
                    self._spawn(descriptors)
                else:
                    time.sleep(0.002)  # Another daemon is between its lock and its socket.
        except OSError as error:
            raise BrokerError(f"Cannot reach the broker in {self._folder}: {error}.") from error
        return Channel(connection)

    def _spawn(self, descriptors: tuple[int, int]) -> None:
        """The daemon inherits a socket that listens already, so nobody polls for it."""
        import subprocess

        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        arguments = map(str, (self._folder, *descriptors))
        try:
            with open(self._folder / "log", "ab") as log:
                daemon = subprocess.Popen(
                    [sys.executable, "-P", "-X", "utf8", "-m", "broker", *arguments],
                    env=env | {"PYTHONPATH": str(Path(__file__).parent.parent)},
                    cwd="/",
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=descriptors,
                    start_new_session=True,
                )
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        threading.Thread(target=daemon.wait, daemon=True).start()


def _wait_for(service: Path) -> Socket:
    deadline = time.monotonic() + _SECONDS_FOR_A_RESTART
    try:
        while not (connection := wire.connect(service)):
            if time.monotonic() > deadline:
                raise BrokerError(
                    f"No sandbox broker answers at {service}. Start forge-broker with that "
                    "--socket, or correct FORGE_BROKER_SOCKET."
                )
            time.sleep(0.05)
    except OSError as error:
        raise BrokerError(
            f"Cannot open the sandbox broker's socket {service}: {error.strerror}. "
            "This user must be in the socket's group."
        ) from error
    return connection


def _is_open(hold: Socket) -> bool:
    # The daemon never writes to a hold, so anything to read is its end.
    try:
        hold.recv(1, MSG_PEEK | MSG_DONTWAIT)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False

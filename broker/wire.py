"""The broker's socket, and the frames on it: JSON messages, and bytes ended by an empty frame."""

import fcntl
import json
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from broker.errors import BrokerError, NoSandbox, UnknownJob

CHUNK = 1 << 20
_MAX_FRAME = 256 << 20
_MESSAGE, _BYTES = b"M", b"B"
_ERRORS = {error.__name__: error for error in (BrokerError, NoSandbox, UnknownJob)}


class Hangup(BrokerError):
    def __init__(self) -> None:
        super().__init__("The sandbox broker stopped answering. Try again.")


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self._reader = connection.makefile("rb")

    def close(self) -> None:
        self._reader.close()
        self.connection.close()

    def send(self, **message: object) -> None:
        self._write(_MESSAGE, json.dumps(message).encode())

    def send_error(self, error: BrokerError) -> None:
        self.send(error=type(error).__name__, message=str(error))

    def send_bytes(self, chunks: Iterable[bytes]) -> None:
        for chunk in chunks:
            if chunk:
                self._write(_BYTES, chunk)
        self._write(_BYTES, b"")

    def receive(self) -> Any:
        header = self._read(5)
        if (size := int.from_bytes(header[1:])) > _MAX_FRAME:
            raise BrokerError("A message to or from the sandbox broker is over 256 MB.")
        payload = self._read(size)
        if header[:1] == _BYTES:
            return payload
        message = json.loads(payload)
        if "error" in message:
            raise _ERRORS.get(message["error"], BrokerError)(message["message"])
        return message

    def receive_bytes(self) -> Iterator[bytes]:
        return iter(self.receive, b"")

    def _write(self, kind: bytes, payload: bytes) -> None:
        try:
            self.connection.sendall(kind + len(payload).to_bytes(4) + payload)
        except OSError as error:
            raise Hangup from error

    def _read(self, size: int) -> bytes:
        try:
            data = self._reader.read(size)
        except OSError as error:
            raise Hangup from error
        if len(data) < size:
            raise Hangup
        return data


@contextmanager
def _short(address: Path) -> Iterator[str]:
    if len(os.fsencode(address)) < 100:
        yield str(address)
        return
    # A socket's address holds about 100 bytes, so a longer one goes through a short link.
    import tempfile

    with tempfile.TemporaryDirectory(dir="/tmp") as short:
        os.symlink(address.parent, f"{short}/broker")
        yield f"{short}/broker/{address.name}"


def connect(address: Path) -> socket.socket | None:
    with socket.socket(socket.AF_UNIX) as connection, _short(address) as short:
        with suppress(FileNotFoundError, ConnectionError):
            connection.connect(short)
            return connection.dup()
        return None


def listen(address: Path) -> socket.socket:
    address.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener, _short(address) as short:
        listener.bind(short)
        listener.listen(socket.SOMAXCONN)
        return listener.dup()


def lock(folder: Path) -> int | None:
    """A descriptor that holds the folder's lock, or None while a daemon has it."""
    descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.dup(descriptor)
    except BlockingIOError:
        return None
    finally:
        os.close(descriptor)


def claim(folder: Path) -> tuple[int, int] | None:
    """The folder's lock and its private socket, or None while a daemon has them."""
    if (locked := lock(folder)) is None:
        return None
    try:
        with listen(folder / "socket") as listener:
            (folder / "socket").chmod(0o600)
            return os.dup(locked), listener.detach()
    finally:
        os.close(locked)

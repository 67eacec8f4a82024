"""Connections that go only where the guard allows, and that all end at one deadline."""

import errno
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from itertools import chain, zip_longest
from os import strerror
from typing import Any

import httpcore2
import httpx2

HEAD_START_SECONDS = 0.1
Resolver = Callable[[str, int], list[str]]

_TLS = httpx2.create_ssl_context()


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


class GuardedTransport(httpx2.HTTPTransport):
    def __init__(self, resolve: Resolver, deadline: float) -> None:
        # The base class cannot be given a network back end, and the pool is all that it holds.
        self._pool = httpcore2.ConnectionPool(_TLS, network_backend=_Backend(resolve, deadline))


class _Backend(httpcore2.NetworkBackend):
    def __init__(self, resolve: Resolver, deadline: float) -> None:
        self._resolve, self._deadline = resolve, deadline

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> "_Stream":
        found: Future[list[str]] = Future()

        def look_up() -> None:
            try:
                found.set_result(self._resolve(host, port))
            except Exception as error:
                found.set_exception(error)

        # In a thread, because the system's resolver takes no time limit.
        threading.Thread(target=look_up, daemon=True).start()
        addresses = found.result(_left(self._deadline))
        return _Stream(_first_to_answer(addresses, port, self._deadline), self._deadline)


def _first_to_answer(addresses: list[str], port: int, deadline: float) -> socket.socket:
    """Race the addresses, families in turn, so that a dead route costs only a head start."""
    families = [a for a in addresses if ":" not in a], [a for a in addresses if ":" in a]
    waiting = list(filter(None, chain.from_iterable(zip_longest(*families))))
    failure = OSError("no address")
    with selectors.DefaultSelector() as racing:
        try:
            while waiting or racing.get_map():
                if waiting:
                    try:
                        sock = _start_connecting(waiting.pop(0), port)
                    except OSError as error:
                        failure = error
                        continue
                    racing.register(sock, selectors.EVENT_WRITE, sock)
                patience = _left(deadline)
                for key, _ in racing.select(HEAD_START_SECONDS if waiting else patience):
                    racing.unregister(key.data)
                    if not (code := key.data.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)):
                        return key.data
                    key.data.close()
                    failure = OSError(code, strerror(code))
        finally:
            for key in racing.get_map().values():
                key.data.close()
    raise failure


def _start_connecting(address: str, port: int) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    sock.setblocking(False)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if (code := sock.connect_ex((address, port))) not in (0, errno.EINPROGRESS, errno.EWOULDBLOCK):
        sock.close()
        raise OSError(code, strerror(code))
    return sock


class _Stream(httpcore2.NetworkStream):
    """Each wait gets what is left of the deadline, so a trickle cannot stretch it."""

    def __init__(self, sock: socket.socket, deadline: float) -> None:
        self._sock, self._deadline = sock, deadline

    def _timed(self) -> socket.socket:
        self._sock.settimeout(_left(self._deadline))
        return self._sock

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._timed().recv(max_bytes)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._timed().sendall(buffer)

    def close(self) -> None:
        self._sock.close()

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> "_Stream":
        self._sock = ssl_context.wrap_socket(self._timed(), server_hostname=server_hostname)
        return self

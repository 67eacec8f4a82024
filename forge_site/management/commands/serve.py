import gc
import os
import signal
import socket
import sys
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.urls import get_resolver

from evidence.command import ForgeCommand
from evidence.errors import BadInput, Unavailable
from forge_site import accounts
from missions.submission import check_sandbox


class Command(ForgeCommand):
    help = "Start the pages, the API, the workers and the broker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")

    def handle(self, *, host: str, port: int, **_: Any) -> None:
        import uvicorn

        from forge_site import workers
        from forge_site.asgi import application

        listener = _listen(host, port)
        address = _announce(host, listener.getsockname()[1])
        try:
            check_sandbox()
        except Unavailable as problem:
            self.progress(f"Missions cannot run: {problem}")
        get_resolver().check()  # imports every view now, not during the first request
        workers.start()
        gc.freeze()
        link = accounts.sign_in_link()
        self.answer({"url": address, "sign_in": link}, f"Serving {address}\nSign in: {link}")
        self.stdout.flush()

        config = uvicorn.Config(
            application,
            lifespan="off",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        # Uvicorn raises the signal again once it has closed. Worker threads are not waited for:
        # the broker finishes their experiments, and the next start picks up the results.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _leave)
        uvicorn.Server(config).run([listener])
        _leave()


def _leave(*_: object) -> None:
    sys.stdout.flush()
    os._exit(0)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise BadInput(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from None
    # Connections inherit this; without it each answer on a kept connection waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(host: str, port: int) -> str:
    if host in ("0.0.0.0", "::"):
        settings.ALLOWED_HOSTS.append(socket.gethostname())
        host = "localhost"
    host = f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS.append(host)
    address = f"http://{host}:{port}"
    accounts.ADDRESS_FILE.write_text(address)
    return address

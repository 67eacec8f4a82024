import gc
import socket
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.urls import get_resolver

from evidence import locks
from evidence.command import ForgeCommand
from evidence.errors import BadInput, Unavailable
from forge_site import accounts
from forge_site.sqlite import base as sqlite
from missions.submission import check_sandbox


class Command(ForgeCommand):
    help = "Start the pages, the API, the workers and the broker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
        parser.add_argument(
            "--no-workers", action="store_true", help="leave the work to `forge worker`"
        )

    def handle(self, *, host: str, port: int, no_workers: bool, **_: Any) -> None:
        import uvicorn

        from forge_site import workers
        from forge_site.asgi import application

        if no_workers and not settings.REDIS_URL:
            raise BadInput("--no-workers is for a team server: set DATABASE_URL and REDIS_URL.")
        listener = _listen(host, port)
        address = _announce(host, listener.getsockname()[1])
        sqlite.DatabaseWrapper.reusing = True
        settings.SECRET_KEY = str(settings.SECRET_KEY)  # now, before the disk can be full
        get_resolver().check()  # imports every view now, not during the first request
        # Uvicorn takes these over, and raises the signal again once it has closed.
        workers.stop_on_signals()
        if not no_workers:
            try:
                check_sandbox()
            except Unavailable as problem:
                self.progress(f"Missions cannot run: {problem}")
            workers.start()
        gc.freeze()
        if settings.FORGE_TEAM:  # A service's output is a log, which others read.
            self.answer({"url": address, "sign_in": None}, f"Serving {address}")
        else:
            link = accounts.sign_in_link()
            self.answer({"url": address, "sign_in": link}, f"Serving {address}\nSign in: {link}")
        locks.rest()
        self.stdout.flush()

        config = uvicorn.Config(
            application,
            lifespan="off",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=5 if settings.FORGE_TEAM else 1,
            forwarded_allow_ips=settings.FORGE_TRUSTED_PROXIES,
        )
        uvicorn.Server(config).run([listener])
        workers.stop()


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

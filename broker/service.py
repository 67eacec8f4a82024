"""forge-broker: the broker as a service of its own, for workers that it need not trust."""

import argparse
import os
import re
import signal
import socket
import sys
import time
from pathlib import Path

from broker import wire
from broker.daemon import Daemon
from broker.errors import BrokerError
from broker.wire import Channel

_OFFICIAL_PYTHON = re.compile(r"python:\d\.\d+(-slim)?", re.ASCII)  # the default bases
_SECONDS_FOR_THE_LOCK = 5
_SECONDS_TO_CLEAR_UP = 15


class Service(Daemon):
    def __init__(self, listener: socket.socket, options: argparse.Namespace) -> None:
        # Whatever restarts the service stands in for the guard.
        super().__init__(options.folder, listener, options.backend, guarded=False)
        self._options = options
        self.signalled = False

    def _stay(self) -> None:
        # Another thread may be the one that catches a signal, and that wakes no endless wait.
        while not self.signalled:
            time.sleep(0.2)
        self._jobs.drain(self._options.drain_seconds)
        signal.alarm(_SECONDS_TO_CLEAR_UP)  # The next start clears up what a hung engine kept.
        self.stop()

    def _on_stop(self, channel: Channel) -> None:
        raise BrokerError("A client cannot stop the broker's service.")

    def _on_save_image(self, channel: Channel, reference: str, pull: bool) -> None:
        if not (self._options.share_images or _OFFICIAL_PYTHON.fullmatch(reference)):
            raise BrokerError(
                "This broker does not hand out its Docker engine's images. Add a `docker save` "
                "file instead, or start forge-broker with --share-images."
            )
        super()._on_save_image(channel, reference, pull)


def main() -> None:
    options = _parser().parse_args()
    options.folder, options.socket = options.folder.resolve(), options.socket.absolute()
    try:
        listener = _claim(options.folder, options.socket)
        service = Service(listener, options)
    except (BrokerError, OSError) as error:
        sys.exit(f"forge-broker: {error}")
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(service, "signalled", True))
    service.serve()
    os._exit(0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="forge-broker", description="Run the sandbox broker.")
    add = parser.add_argument
    add("folder", type=Path, help="for caches, workspaces and results; it is made private")
    add("--socket", type=Path, required=True, help="for workers; only its group can open it")
    add("--backend", choices=["auto", "docker", "bubblewrap"], default="auto")
    add("--drain-seconds", type=float, default=60, help="for running jobs, after SIGTERM (60)")
    add("--share-images", action="store_true", help="let workers pull and copy any Docker image")
    return parser


def _claim(folder: Path, address: Path) -> socket.socket:
    if address.parent.resolve().is_relative_to(folder):
        raise BrokerError(f"Workers cannot enter {folder}. Put the socket in another folder.")
    os.umask(0o022)
    folder.mkdir(parents=True, exist_ok=True)
    address.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + _SECONDS_FOR_THE_LOCK
    while wire.lock(folder) is None:  # A killed broker takes a moment to let go.
        if time.monotonic() > deadline:
            raise BrokerError(f"Another broker is using {folder}. Stop it first.")
        time.sleep(0.02)
    if (address.exists() and not address.is_socket()) or wire.connect(address):
        raise BrokerError(f"{address} is in use. Name another socket.")
    # Not by chmod, which would follow a link that a worker put in the socket's place.
    os.umask(0o117)
    return wire.listen(address)


if __name__ == "__main__":
    main()

"""python -m broker FOLDER [LOCK_FD SOCKET_FD]"""

import os
import signal
import socket
import sys
from pathlib import Path

from broker import wire
from broker.daemon import Daemon


def main(folder: Path, inherited: list[int]) -> None:
    descriptors = inherited or wire.claim(folder)
    if not descriptors:
        return
    daemon = Daemon(folder.resolve(), socket.socket(fileno=descriptors[1]))
    signal.signal(signal.SIGTERM, lambda *_: daemon.stop())
    daemon.serve()
    # The lock goes first, so that whoever sees the socket close can start the next daemon.
    os.close(descriptors[0])
    os._exit(0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(number) for number in sys.argv[2:]])

"""The things that go wrong on a server. Each returns once the cause is over."""

import os
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

LEASE_SECONDS = 2


@contextmanager
def supervised(processes):
    """As under a service manager: one that starts during an outage exits, and is started again."""
    over = threading.Event()

    def supervise():
        while not over.wait(0.2):
            for process in processes:
                process.revive()

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        yield
    finally:
        over.set()
        supervisor.join()


def kill(process):
    process.send(signal.SIGKILL)


def pause(process):
    process.ready(supervised=True).send(signal.SIGSTOP)
    time.sleep(LEASE_SECONDS * 2)
    process.send(signal.SIGCONT)


def fill(disk):
    with open(disk / "ballast", "wb", buffering=0) as ballast:
        until = time.monotonic() + 2
        while time.monotonic() < until:  # Whatever is freed meanwhile is taken too.
            free = os.statvfs(disk)
            with suppress(OSError):
                end = os.fstat(ballast.fileno()).st_size
                os.posix_fallocate(ballast.fileno(), end, free.f_bavail * free.f_frsize)
            time.sleep(0.005)
    (disk / "ballast").unlink()


@contextmanager
def small_disk(folder, megabytes):
    as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    options = f"size={megabytes}m,uid={os.geteuid()},gid={os.getegid()}"
    folder.mkdir()
    subprocess.run([*as_root, "mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run([*as_root, "umount", "--lazy", folder], check=True)

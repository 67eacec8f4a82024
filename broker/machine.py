"""Facts about this machine."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}


def platform(architecture: str) -> str:
    return f"linux/{_ARCHITECTURES.get(architecture, architecture)}"


def memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20


def boot() -> str:
    """Differs after each restart of the machine."""
    with suppress(FileNotFoundError):
        return Path("/proc/sys/kernel/random/boot_id").read_text()
    import psutil

    return str(psutil.boot_time())


@cache
def cpu_model() -> str | None:
    with suppress(FileNotFoundError), open("/proc/cpuinfo") as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return None

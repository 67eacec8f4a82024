"""Assembles a base image from this machine, for when no registry is in reach. Free of Django."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from missions.environments.host_python import python_layer
from missions.environments.host_system import system_layer
from missions.environments.image_config import architecture
from missions.environments.layers import config_with
from missions.environments.pythons import Python

_ENV = ["PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"]


def assemble_base(python: Python, put: Callable[[Iterable[bytes]], str]) -> str:
    """`put` keeps a blob and returns its SHA-256. The result is the image's digest."""
    system = system_layer()
    with ThreadPoolExecutor() as pool:
        lower = pool.submit(put, system.chunks())
        upper = put(python_layer(python, system).chunks())
    config = {
        "architecture": architecture(python.machine),
        "os": "linux",
        "config": {"Env": _ENV},
    }
    return f"sha256:{put([config_with(config, [lower.result(), upper])])}"

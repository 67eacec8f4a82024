"""What a back end provides."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from broker.images import Image
from broker.logs import Capture
from broker.processes import Processes
from broker.protocol import Limits, Stop

ENFORCED_BY_THE_BROKER = {
    "environment": "the image's and the spec's only",
    "time": "timer",
    "disk": "watchdog, and a count at the end",
    "logs": "head and tail kept",
}


class Mount(NamedTuple):
    source: Path
    target: str
    writable: bool


class Launch(NamedTuple):
    job: str  # the name of its work folder
    image: Image
    argv: list[str]
    env: dict[str, str]
    working_directory: str
    mounts: list[Mount]
    limits: Limits


class Box(Protocol):
    """One sandbox for one command. `limit_hit` and `kill` are called from other threads."""

    processes: Processes

    def start(self) -> None: ...

    def wait(self, stdout: Capture, stderr: Capture) -> int:
        """The exit code, once every process is gone."""

    def limit_hit(self) -> Stop | None: ...

    def kill(self) -> None: ...

    def remove(self) -> None: ...


class Backend(Protocol):
    name: Literal["docker", "bubblewrap"]
    version: str
    platform: str
    cpus: int
    memory_mb: int
    gpus: bool
    enforced: dict[str, str]

    def has_image(self, image: Image) -> bool: ...

    def add_image(self, image: Image, layers: list[Path], scratch: Path) -> None: ...

    def images(self) -> dict[str, int]:
        """The names of the images that this broker keeps, and their sizes."""

    def remove_image(self, name: str, discard: Callable[[Path], None]) -> None: ...

    def sees_mount(self, path: Path) -> bool:
        """Whether a sandbox can be given this path, which lies in a mount of the broker's."""

    def box(self, launch: Launch) -> Box: ...

    def reap(self, is_live: Callable[[str], bool]) -> None:
        """Removes this broker's sandboxes, but for those of live jobs."""

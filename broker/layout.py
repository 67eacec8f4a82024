"""Who runs in a sandbox, and where things lie in it. The same on both back ends."""

import os

from broker.protocol import WORKSPACE

MB = 1 << 20
NOBODY = 65534
AS_ROOT = os.geteuid() == 0
UID, GID = (NOBODY, NOBODY) if AS_ROOT else (os.geteuid(), os.getegid())

USER = "forge"
HOSTNAME = "sandbox"
HOME = f"/home/{USER}"
GIT_OBJECTS = "/.forge-objects"
MOUNT_POINTS = (WORKSPACE, "/tmp", HOME, GIT_OBJECTS, "/proc", "/sys", "/dev")
HOSTS = f"127.0.0.1 localhost {HOSTNAME}\n::1 ip6-localhost\n"


def hand_over(path: str | os.PathLike[str]) -> None:
    """Makes the sandbox's user the owner."""
    if AS_ROOT:
        os.lchown(path, UID, GID)

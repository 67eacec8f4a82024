"""Git's plumbing, with none of the host's settings. It never runs where untrusted code has been."""

import os
import re
import subprocess
from pathlib import Path

from broker.errors import BrokerError, Refused

# Git streams large files and maps little of the pack, so its memory stays flat.
_SETTINGS = "core.bigFileThreshold=8m core.packedGitLimit=64m core.packedGitWindowSize=16m"
_SETTINGS += " checkout.workers=0 core.fsync=none"
_NO_ROOM = re.compile(rb"No space left|quota exceeded|(unable|failed) to write")


class Git:
    def __init__(self, objects: Path) -> None:
        self._env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_DIR": ".git",
            "GIT_OBJECT_DIRECTORY": str(objects),
        }

    def run(self, root: Path, *arguments: str) -> bytes:
        with self.spawn(root, *arguments) as process:
            return finish(process)

    def spawn(self, root: Path, *arguments: str) -> subprocess.Popen[bytes]:
        options = [word for setting in _SETTINGS.split() for word in ("-c", setting)]
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                ["git", *options, *arguments],
                cwd=root,
                env=self._env,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
            )
        except FileNotFoundError as error:
            raise BrokerError("Git is not installed. Install it and try again.") from error


def finish(git: subprocess.Popen[bytes]) -> bytes:
    output, errors = git.communicate()
    if not git.returncode:
        return output
    cause = errors.decode(errors="replace").strip().rpartition("\n")[2][:300]
    if git.returncode < 0 or _NO_ROOM.search(errors):
        raise BrokerError(f"The source could not be checked out: {cause}")
    raise Refused(f"The source cannot be checked out: {cause}")

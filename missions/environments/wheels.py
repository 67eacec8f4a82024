"""Unpacks wheels as data. Nothing in them is imported or run."""

import re
import sys
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.exceptions import InstallerError
from installer.sources import WheelContentElement, WheelFile

from missions.environments.errors import Unresolvable
from missions.environments.layers import Layer

# Under a long path, the first line of a script turns into three that start it through sh.
_SHEBANG = re.compile(rb"#!/bin/sh\n'''exec' .*\n' '''\n|#!.*python.*\n")


class _Wheel(WheelFile):
    def get_contents(self) -> Iterator[WheelContentElement]:
        # Old wheels spell hashes in ways that are refused now. The download was checked whole.
        for (path, _, _), stream, executable in super().get_contents():
            yield (path, "", ""), stream, executable


@dataclass(frozen=True)
class Staging:
    """Installed packages on this machine's disk, on their way into a layer."""

    folder: Path

    @property
    def site(self) -> Path:
        return self.folder / "site"

    @property
    def prefix(self) -> Path:
        return self.folder / "prefix"

    def unpack(self, wheel: Path) -> None:
        places = {
            "purelib": self.site,
            "platlib": self.site,
            "scripts": self.prefix / "bin",
            "headers": self.prefix / "include",
            "data": self.prefix,
        }
        destination = SchemeDictionaryDestination(
            {scheme: str(path) for scheme, path in places.items()},
            sys.executable,
            "posix",
            overwrite_existing=True,
        )
        try:
            with _Wheel.open(wheel) as source, warnings.catch_warnings(action="ignore"):
                installer.install(source, destination, {})
        except (InstallerError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise Unresolvable(f"{wheel.name} is not a sound wheel: {error}") from None

    def layer(self, prefix: str, site: str, executable: str) -> Layer:
        layer = Layer()
        layer.tree(prefix, self.prefix, lambda name: name == ".lock")
        layer.tree(site, self.site, lambda name: name == "__pycache__")
        for script in self.prefix.glob("bin/*"):
            if script.is_file() and (line := _SHEBANG.match(content := script.read_bytes())):
                content = f"#!{executable}\n".encode() + content[line.end() :]
                layer.file(f"{prefix}/bin/{script.name}", content, executable=True)
        return layer

"""The Python and platform that packages are resolved for: the image's, never this machine's."""

from dataclasses import dataclass
from functools import cached_property

from packaging import tags

from missions.environments.pythons import minor_of, numbers

_LEGACY = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
_KNOWN_TO_UV = [17, 28, *range(31, 41)]


@dataclass(frozen=True)
class Target:
    version: str
    machine: str
    libc: str  # "glibc 2.36", or "musl"
    abiflags: str

    @classmethod
    def likely(cls, minor: str, platform: str) -> "Target":
        """Close enough to compare Pythons before any of them has an image to ask."""
        architecture = platform.split("/")[1]
        machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(architecture, architecture)
        flags = "mu" if minor == "2.7" else "m" if numbers(minor) < (3, 8) else ""
        return cls(f"{minor}.99", machine, "glibc 2.36", flags)

    @property
    def minor(self) -> str:
        return minor_of(self.version)

    @property
    def _glibc(self) -> int | None:
        return int(self.libc.split(".")[1]) if self.libc.startswith("glibc") else None

    @property
    def uv_platform(self) -> str | None:
        """None when uv cannot resolve for this target."""
        if numbers(self.minor) < (3, 6) or self.machine not in ("x86_64", "aarch64"):
            return None
        if self._glibc is None:
            return f"{self.machine}-unknown-linux-musl"
        known = [level for level in _KNOWN_TO_UV if level <= self._glibc]
        return f"{self.machine}-manylinux_2_{known[-1]}" if known else None

    @cached_property
    def ranks(self) -> dict[tags.Tag, int]:
        """The wheel tags that fit. The best has the lowest rank."""
        systems = ["musllinux_1_2", "musllinux_1_1"] if self._glibc is None else []
        for level in range(self._glibc or 0, 4, -1):
            systems += [f"manylinux_2_{level}", *([_LEGACY[level]] if level in _LEGACY else [])]
        platforms = [f"{system}_{self.machine}" for system in [*systems, "linux"]]
        version, name = numbers(self.minor), "cp" + self.minor.replace(".", "")
        fitting = [
            *tags.cpython_tags(version, [name + self.abiflags], platforms),
            *tags.compatible_tags(version, name, platforms),
        ]
        return {tag: rank for rank, tag in enumerate(fitting)}

    @property
    def markers(self) -> dict[str, str]:
        return {
            "implementation_name": "cpython",
            "implementation_version": self.version,
            "os_name": "posix",
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "6.0",
            "platform_system": "Linux",
            "platform_version": "",
            "python_full_version": self.version,
            "python_version": self.minor,
            "sys_platform": "linux2" if self.minor == "2.7" else "linux",
        }

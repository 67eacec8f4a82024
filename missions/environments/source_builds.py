"""Builds source distributions inside the sandbox, offline, with their build requirements."""

import json
import re
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from pathlib import Path

from pydantic import BaseModel, Field

from missions.environments import periods
from missions.environments.errors import BuildFailed, NeedsCompiler
from missions.environments.images import Progress
from missions.environments.index import Index
from missions.environments.jobs import GuestFailed, Workshop
from missions.environments.resolver import Candidate, Resolver, applying
from missions.environments.wheels import Staging

_PYPROJECT = re.compile(r"(\./)?[^/]+/pyproject\.toml")
_COMPILING = re.compile(r"\b(g?cc|[cg]\+\+|clang|compilers?|toolchain)(?!\w)", re.IGNORECASE)
# Before pyproject.toml, a setup.py had no way to say that it imports these.
_UNDECLARED = re.compile(
    r"No module named '?(numpy|Cython)\b|\b(numpy|Cython)\b.{0,80} (required|needed)"
)


class BuildSystem(BaseModel):
    # setuptools went on to drop pkg_resources, which many an old setup.py imports.
    requires: list[str] = ["setuptools<80", "wheel"]
    backend: str = Field("setuptools.build_meta:__legacy__", alias="build-backend")
    backend_path: list[str] = Field([], alias="backend-path")


def _build_system(source: Path) -> BuildSystem:
    text = b""
    if zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as zipped:
            if name := next(filter(_PYPROJECT.fullmatch, zipped.namelist()), None):
                text = zipped.open(name).read(1 << 20)
    else:
        with tarfile.open(source, "r|*") as archive:
            member = next((m for m in archive if m.isfile() and _PYPROJECT.fullmatch(m.name)), None)
            if member and (content := archive.extractfile(member)):
                text = content.read(1 << 20)
    return BuildSystem.model_validate(tomllib.loads(text.decode()).get("build-system", {}))


@dataclass
class WheelSource:
    """Gives the wheel of any candidate, for one image."""

    workshop: Workshop
    index: Index
    as_of: date | None
    requirements: list[str]  # the request's own, whose numpy an extension must be built against
    progress: Progress
    _built: dict[str, Path] = field(default_factory=dict)
    _building: list[str] = field(default_factory=list)

    def wheel_of(self, candidate: Candidate) -> Path:
        path = self.index.download(candidate.file)
        if candidate.file.package_type == "wheel":
            return path
        if path.name not in self._built:
            if path.name in self._building:
                raise BuildFailed(f"{candidate.name} needs itself to be built.", candidate.name)
            self._building.append(path.name)
            self.progress(f"Building {candidate.name} {candidate.version} in the sandbox")
            self._built[path.name] = self._build(candidate, path)
        return self._built[path.name]

    def _tools_as_of(self, name: str) -> date | None:
        if self.as_of is None or name not in ("setuptools", "wheel"):
            return self.as_of
        # Older ones know neither this way of building nor this Python.
        settled = periods.released(self.workshop.target.minor) + timedelta(days=183)
        return max(self.as_of, settled, date(2020, 1, 1))

    def _build(self, candidate: Candidate, source: Path) -> Path:
        title = f"{candidate.name} {candidate.version}"
        try:
            system = _build_system(source)
        except (EOFError, ValueError, tarfile.TarError, zipfile.BadZipFile) as error:
            raise BuildFailed(f"The source of {title} cannot be read: {error}") from None
        tools, asked = list(system.requires), False
        while True:
            try:
                built = self._attempt(source, system, tools, asked)
            except GuestFailed as failure:
                missing = _UNDECLARED.search(failure.log)
                if missing and (name := (missing[1] or missing[2]).lower()) not in tools:
                    tools.append(name)
                    continue
                lacks = _COMPILING.search(failure.log) and not self.workshop.has_compiler()
                kind = NeedsCompiler if lacks else BuildFailed
                raise kind(
                    f"{title} has no wheel for Python {self.workshop.target.minor}, and building "
                    f"it from source failed:\n{failure.tail}",
                    candidate.name,
                ) from None
            if built.suffix == ".whl":
                return built
            if asked:
                raise BuildFailed(f"Building {title} gave no wheel.", candidate.name)
            tools, asked = tools + json.loads(built.read_bytes()), True

    def _attempt(self, source: Path, system: BuildSystem, tools: list[str], asked: bool) -> Path:
        target = self.workshop.target
        if any(str(tool).startswith("numpy") and "==" not in tool for tool in tools):
            own = applying(self.requirements, target)
            tools = [*tools, *(str(wish) for wish in own if wish.name == "numpy")]
        staging = Staging(Path(tempfile.mkdtemp(dir=self.index.folder)))
        for tool in Resolver(self.index, target, self._tools_as_of, self.wheel_of, {}).resolve(
            tools
        ):
            staging.unpack(self.wheel_of(tool))
        layer = staging.layer("/tools", "/tools/site", self.workshop.python.executable)
        inputs: dict[str, Path | Iterable[bytes]] = {
            "tools.tar": layer.chunks(),
            "needs-met.json": [json.dumps(asked).encode()],
            "source.archive": source,
        }
        arguments = ["source.archive", system.backend, *system.backend_path]
        result = self.workshop.run("build_wheel.py", arguments, inputs, "built.zip")
        with zipfile.ZipFile(result) as archive:
            return Path(archive.extract(archive.namelist()[0], staging.folder / "built"))

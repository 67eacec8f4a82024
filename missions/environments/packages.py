"""Adds Python packages to an image, as new layers."""

import json
import posixpath
import re
import tempfile
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from evidence.errors import Unavailable
from missions.environments import bytecode, uv_commands
from missions.environments.images import Progress
from missions.environments.index import Index
from missions.environments.jobs import Workshop
from missions.environments.layers import Layer
from missions.environments.resolver import Resolver, applying, offered
from missions.environments.source_builds import WheelSource
from missions.environments.targets import Target
from missions.environments.wheels import Staging


def package_layers(
    workshop: Workshop,
    index: Index,
    requirements: list[str],
    as_of: date | None,
    progress: Progress,
) -> list[Layer]:
    python, target = workshop.python, workshop.target
    listing = json.loads(workshop.run("installed.py", [python.site]).read_bytes())
    installed = {str(canonicalize_name(entry["name"])): entry for entry in listing}
    present = {
        name: entry["version"]
        for name, entry in installed.items()
        if re.fullmatch(r"[a-z0-9-]+ \d+(\.\d+)*(\.post\d+)?", f"{name} {entry['version']}")
    }
    staging = Staging(Path(tempfile.mkdtemp(dir=index.folder)))
    period = f", as of {as_of}" if as_of else ""
    progress(f"Resolving packages for Python {python.version}{period}")

    def missing(pins: dict[str, str]) -> dict[str, str]:
        new = {name: version for name, version in pins.items() if present.get(name) != version}
        if new:
            progress("Installing " + ", ".join(f"{name} {new[name]}" for name in new))
        return new

    pins = None
    if target.uv_platform:
        pins = uv_commands.resolve(requirements, target, as_of, present, index.folder)
    if pins is not None and not _passed_over_source(pins, requirements, index, target, as_of):
        if added := missing(pins):
            uv_commands.install(added, target, staging.prefix, staging.site)
    else:
        wheels = WheelSource(workshop, index, as_of, requirements, progress)
        resolver = Resolver(index, target, lambda _: as_of, wheels.wheel_of, present)
        chosen = resolver.resolve(requirements)
        added = missing({candidate.name: str(candidate.version) for candidate in chosen})
        for candidate in chosen:
            if candidate.name in added:
                staging.unpack(wheels.wheel_of(candidate))

    layer = staging.layer(python.prefix, python.site, python.executable)
    progress("Compiling bytecode")
    sources = bytecode.sources(layer, lambda path: not re.search(r"/tests?/", path))
    compiled = workshop.run(
        "compile_sources.py",
        ["sources.tar", "bytecode.tar"],
        {"sources.tar": sources.chunks()},
        "bytecode.tar",
        bytecode.FLAGS,
    )
    with compiled.open("rb") as stream:
        bytecode.add_compiled(layer, stream)
    return [_removals(installed, set(added), python.site), layer]


def _passed_over_source(
    pins: dict[str, str], requirements: list[str], index: Index, target: Target, as_of: date | None
) -> bool:
    """Kept to wheels, uv quietly takes an older release in place of one that has none."""
    try:
        index.prefetch(pins)
    except Unavailable:
        return False  # uv has ways to sign in to an index that only it knows.
    wanted = {
        requirement.name: requirement.specifier for requirement in applying(requirements, target)
    }
    return any(
        release.version > Version(version) and release.source_only and release.source(target)
        for name, version in pins.items()
        for release in offered(index, name, wanted.get(name, SpecifierSet()), as_of)
    )


def _removals(installed: dict[str, Any], replaced: set[str], site: str) -> Layer:
    """Takes the base's own copy of each replaced package away, so that no two versions mix."""
    owners = Counter(
        top for entry in installed.values() for top in {f.split("/")[0] for f in entry["files"]}
    )
    layer = Layer()
    for name in replaced & installed.keys():
        for file in installed[name]["files"]:
            top = file.split("/")[0]
            if top not in ("", ".", ".."):
                path = posixpath.normpath(f"{site}/{top if owners[top] == 1 else file}")
                layer.file("{}/.wh.{}".format(*posixpath.split(path)), b"")
    return layer

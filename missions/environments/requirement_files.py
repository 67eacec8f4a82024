"""Reads lists of requirements as people really write them."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from evidence.errors import BadInput
from missions.environments import names
from missions.environments.checkout import Checkout, joined
from missions.environments.request import MAX_REQUIREMENTS, checked_requirement

_INCLUDE = re.compile(r"(-r|--requirements?|-c|--constraints?)[ =]*(\S.*)")
_CONDA_PIN = re.compile(r"([\w.-]+)(?: ?= ?| +)(\d[\w.*]*)(?:[= ]([\w.*]+))?")
_FROZEN_BY_CONDA = re.compile(r"([\w.-]+) @ file:.*")
_MAX_INCLUDED = 100


@dataclass
class Declared:
    """What one source asks for."""

    requirements: list[Requirement] = field(default_factory=list)
    python: str | None = None  # a version, or a range such as ">=3.9"
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # why each line cannot be taken
    locked: bool = False  # nothing is left to resolve

    def add(self, line: str) -> None:
        if max(len(self.requirements), len(self.refused), len(self.notes)) >= MAX_REQUIREMENTS:
            raise BadInput(f"More than {MAX_REQUIREMENTS} requirements are listed.")
        if frozen := _FROZEN_BY_CONDA.fullmatch(line):
            self.notes.append(f"{frozen[1]} was listed as a file on the author's disk: unpinned.")
            line = frozen[1]
        try:
            requirement = Requirement(checked_requirement(line))
        except ValueError as error:
            self.refused.append(str(error))
            return
        name = str(canonicalize_name(requirement.name))
        if name == "python":
            self.python = str(requirement.specifier) or None
        elif name in names.NOT_INSTALLABLE:
            self.notes.append(f"Left out {name}: it belongs to the author's own system.")
        elif name in names.BACKPORTS:
            requirement.marker = Marker(f'python_version < "{names.BACKPORTS[name]}"')
            self.requirements.append(requirement)
        elif names.STANDARD & {name, requirement.name}:
            self.notes.append(f"Left out {name}: it is part of Python.")
        else:
            self.requirements.append(self._mended(requirement, name))

    def _mended(self, requirement: Requirement, name: str) -> Requirement:
        bounds = str(requirement.specifier)
        if name in names.RENAMED:
            self.notes.append(f"Took {names.RENAMED[name]} for {requirement.name}.")
            requirement.name = names.RENAMED[name]
            # Such a version is that of the placeholder, not of the package that was meant.
            if name in ("bs4", "pil") or bounds.startswith("==0.0"):
                bounds = ""
        if "+" in bounds:
            self.notes.append(f"Took the index's own build of {requirement.name}{bounds}.")
        requirement.specifier = SpecifierSet(re.sub(r"\+[\w.-]+", "", bounds))
        return requirement

    def add_conda(self, line: str, imported: set[str]) -> None:
        """conda also installs compilers and C libraries, under names that the index may reuse."""
        line = line.rpartition("::")[2].strip()
        name = str(canonicalize_name(re.split(r"[\s=<>!~\[]", line)[0]))
        pin = _CONDA_PIN.fullmatch(line.replace("==", "="))
        known = name == "python" or names.RENAMED.get(name, name) in names.WELL_KNOWN | imported
        # To conda, "yaml" is the C library.
        if (known and name != "yaml") or (pin and pin[3] == "pypi_0"):
            self.add(_pinned(pin) if pin else line)
        elif name != "pip":
            self.notes.append(f"Left out conda's {name}: not plainly a package on the index.")


def _pinned(pin: re.Match[str]) -> str:
    version = pin[2].rstrip(".*")
    return f"{pin[1]}=={version}" + (".*" if version.count(".") < 2 or "*" in pin[2] else "")


def _lines(text: str) -> list[str]:
    whole = re.sub(r"\\\r?\n", " ", text).splitlines()
    bare = (" ".join(line.split()) for line in whole)
    return list(filter(None, (re.sub(r"(^| )(#|--hash\b).*", "", line) for line in bare)))


def read_requirements(checkout: Checkout, path: str, imported: set[str]) -> Declared:
    declared, constraints = Declared(), Declared()
    pending, seen = [(path, declared)], {path}
    for current, into in pending:
        text = checkout.text(current)
        if text is None:
            declared.refused.append(f"{current!r} cannot be read.")
        for line in _lines(text or ""):
            if include := _INCLUDE.fullmatch(line):
                named = joined(posixpath.dirname(current), include[2])
                if named not in seen and len(seen) < _MAX_INCLUDED:
                    seen.add(named)
                    pending.append((named, constraints if "-c" in include[1] else into))
            elif (pin := _CONDA_PIN.fullmatch(line)) and pin[3]:
                into.add_conda(line, imported)
            else:
                into.add(_pinned(pin) if pin else line.removeprefix("pip install ").rstrip(","))
    bounds = {canonicalize_name(c.name): c.specifier for c in constraints.requirements}
    for requirement in declared.requirements:
        requirement.specifier &= bounds.get(canonicalize_name(requirement.name), "")
    return declared


def read_own(path: Path, note: Callable[[str], None]) -> Declared:
    """A file that the user named. A line that cannot be honoured is an error, not a note."""
    declared = read_requirements(Checkout(Path("/")), str(path.absolute()), set())
    if declared.refused:
        raise BadInput("\n".join(f"{path}: {reason}" for reason in declared.refused))
    for line in declared.notes:
        note(line)
    return declared

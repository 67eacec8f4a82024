"""Resolves what uv cannot: packages that must be built to be understood, and Python before 3.6."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from email import message_from_bytes
from pathlib import Path
from typing import Any

import resolvelib
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pypi_simple import DistributionPackage

from evidence.errors import BadInput
from missions.environments.errors import Unresolvable
from missions.environments.index import Index, Release
from missions.environments.targets import Target


@dataclass(frozen=True)
class Candidate:
    name: str
    extras: frozenset[str]
    version: Version
    file: DistributionPackage = field(compare=False)


def applying(lines: Iterable[str], target: Target, extras: Iterable[str] = ()) -> list[Requirement]:
    environments = [target.markers | {"extra": extra} for extra in ["", *extras]]
    return [
        requirement
        for requirement in map(_parse, lines)
        if not requirement.marker or any(map(requirement.marker.evaluate, environments))
    ]


def _parse(line: str) -> Requirement:
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        # Old packages bound versions in ways that no longer parse, such as `pytz (>=2011k)`.
        try:
            requirement = Requirement(re.sub(r"[(<>=!~][^;]*", "", line, count=1))
        except InvalidRequirement:
            raise Unresolvable(f"A package requires {line!r}, which cannot be read.") from None
    if requirement.url:
        raise Unresolvable(f"A package requires {line!r}, and Forge installs from the index only.")
    requirement.name = canonicalize_name(requirement.name)
    return requirement


def offered(index: Index, name: str, wanted: SpecifierSet, as_of: date | None) -> list[Release]:
    """The releases that fit and were out by that day, newest first."""
    releases = index.releases(name)
    if as_of and releases and not any(release.day for release in releases):
        raise BadInput(f"The package index gives no upload dates for {name}, and as_of needs them.")
    pinned = any(bound.operator in ("==", "===") and "*" not in bound.version for bound in wanted)
    by_version = {
        release.version: release
        for release in releases
        if (pinned or not release.yanked) and (not as_of or (release.day or date.max) <= as_of)
    }
    return [by_version[version] for version in wanted.filter(by_version)]


def _requirements_of(wheel: Path) -> list[str]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            [name] = [n for n in archive.namelist() if re.fullmatch(r"[^/]+-info/METADATA", n)]
            with archive.open(name) as metadata:
                lines = message_from_bytes(metadata.read(16 << 20)).get_all("Requires-Dist", [])
    except (zipfile.BadZipFile, ValueError):
        raise Unresolvable(f"{wheel.name} is not a sound wheel.") from None
    return list(map(str, lines))


@dataclass
class Resolver(resolvelib.AbstractProvider[Requirement, Candidate, str]):
    index: Index
    target: Target
    as_of: Callable[[str], date | None]  # by package
    wheel_of: Callable[[Candidate], Path]  # downloads it, or builds it in the sandbox
    preferred: dict[str, str]

    def resolve(self, lines: list[str]) -> list[Candidate]:
        resolver = resolvelib.Resolver(self, resolvelib.BaseReporter())
        try:
            result = resolver.resolve(applying(lines, self.target), max_rounds=5000)
        except resolvelib.ResolutionImpossible as error:
            raise self._explained(list(error.causes)) from None
        except resolvelib.ResolutionTooDeep:
            raise Unresolvable("No set of versions was found in time. Pin more of them.") from None
        chosen = (candidate for candidate in result.mapping.values() if not candidate.extras)
        return sorted(chosen, key=lambda candidate: candidate.name)

    def _explained(self, causes: Sequence[Any]) -> Unresolvable:
        name = causes[0].requirement.name
        if not self.index.releases(name):
            return Unresolvable(f"The package index has no package named {name}.")
        wishes = dict.fromkeys(
            f"{cause.requirement.name}{cause.requirement.specifier}"
            + (f" (for {cause.parent.name} {cause.parent.version})" if cause.parent else "")
            for cause in causes
        )
        by_then = f" that was out by {day}" if (day := self.as_of(name)) else ""
        return Unresolvable(
            f"No release{by_then} runs on Python {self.target.minor} and satisfies "
            f"{' and '.join(list(wishes)[:6])}.",
            f"{name}{causes[0].requirement.specifier}" if len(wishes) == 1 else None,
        )

    def identify(self, requirement_or_candidate: Requirement | Candidate) -> str:
        return " ".join([requirement_or_candidate.name, *sorted(requirement_or_candidate.extras)])

    def get_preference(self, identifier: str, *_: Any, **state: Any) -> tuple[bool, str]:
        # Exact pins first: they narrow the rest before anything is downloaded in vain.
        bounds = (str(known.requirement.specifier) for known in state["information"][identifier])
        return not any("==" in bound for bound in bounds), identifier

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[Requirement]],
        incompatibilities: Mapping[str, Iterator[Candidate]],
    ) -> list[Candidate]:
        name, *extras = identifier.split()
        wanted = SpecifierSet()
        for requirement in requirements[identifier]:
            wanted &= requirement.specifier
        releases = offered(self.index, name, wanted, self.as_of(name))
        if any(release.wheel(self.target) for release in releases):
            # A release with wheels for others and none for this Python seldom builds on it.
            releases = [r for r in releases if r.source_only or r.wheel(self.target)]
        releases.sort(key=lambda release: str(release.version) != self.preferred.get(name))
        ruled_out = {candidate.version for candidate in incompatibilities[identifier]}
        return [
            Candidate(name, frozenset(extras), release.version, file)
            for release in releases
            if release.version not in ruled_out
            and (file := release.wheel(self.target) or release.source(self.target))
        ]

    def is_satisfied_by(self, requirement: Requirement, candidate: Candidate) -> bool:
        return requirement.specifier.contains(candidate.version, prereleases=True)

    def get_dependencies(self, candidate: Candidate) -> list[Requirement]:
        lines = _requirements_of(self.wheel_of(candidate))
        if candidate.extras:
            lines.append(f"{candidate.name}=={candidate.version}")
        return applying(lines, self.target, candidate.extras)

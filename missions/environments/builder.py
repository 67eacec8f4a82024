"""Chooses a Python and a base for a request, and adds its packages."""

import tempfile
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings

from evidence.errors import BadInput
from missions import sandbox
from missions.environments import bases, periods, pythons
from missions.environments.errors import NeedsCompiler, NoSuchPython, Unresolvable
from missions.environments.images import Progress
from missions.environments.jobs import Workshop
from missions.environments.request import Environment
from missions.models import Image

if TYPE_CHECKING:
    from missions.environments.index import Index

_LINUX_WHEELS_COMMON = date(2018, 1, 1)
_MAX_PYTHONS = 3


@dataclass
class Builder:
    request: Environment
    as_of: date | None
    base: Image | None
    progress: Progress

    def build(self) -> Image:
        with tempfile.TemporaryDirectory(dir=settings.FORGE_SCRATCH) as folder:
            if self.base:
                self._check_base(self.base, Path(folder))
            if not self.request.requirements:
                return self.base or self._plain()
            from missions.environments.index import Index

            return self._with_packages(Index(Path(folder)))

    def _check_base(self, base: Image, folder: Path) -> None:
        request, found = self.request, base.python_version
        if (request.python or request.requirements) and not found:
            raise BadInput(
                f"The base {request.base} has no Python on its PATH. Leave out `python` and "
                "`requirements`, and put what the experiment needs into that image."
            )
        if request.python and not pythons.fits(found, request.python):
            raise BadInput(
                f"The base {request.base} has Python {found}, not {request.python}. "
                "Leave out `python`, or name another base."
            )
        if request.compiler and not Workshop(base, folder).has_compiler():
            raise BadInput(
                f"The base {request.base} has no C compiler, and Forge cannot add one to it. "
                "Name a base that has one, such as `python:3.11`, or leave out `base`."
            )

    def _versions(self) -> list[str]:
        if self.base or self.request.python:
            return [self.request.python or (self.base.python_version if self.base else "")]
        available = pythons.installed_minors()
        if bases.may_pull():
            available += periods.published(datetime.now(UTC).date())
        return periods.in_order(available, self.as_of)

    def _plain(self) -> Image:
        failures = []
        for version in self._versions():
            try:
                return bases.python_base(version, self.request.compiler, self.progress)
            except NoSuchPython as failure:
                failures.append(failure)
        raise failures[0]

    def _with_packages(self, index: "Index") -> Image:
        from missions.environments import availability

        with sandbox.reporting_faults() as broker:
            platform = self.base.platform if self.base else broker.status()["platform"]
        while True:
            versions = availability.most_promising(
                self._versions(), platform, self.request.requirements, index, self.as_of
            )
            failures: dict[str, Unresolvable] = {}
            absent = []
            for version in versions:
                try:
                    return self._on_python(version, index)
                except NoSuchPython as failure:
                    absent.append(failure)
                except Unresolvable as failure:
                    failures[version] = failure
                    if not failure.blocked or len(failures) == _MAX_PYTHONS:
                        break
            if not failures:
                raise absent[0]
            version, first = next(iter(failures.items()))
            later = availability.first_wheel(first.blocked, version, platform, index, self.as_of)
            if not (later and self._may_move_date()):
                raise BadInput(f"{first}\n{self._advice(first, later)}".strip())
            self.progress(
                f"{first.blocked} cannot be installed as of {self.as_of}. "
                f"Moving to {later}, the day of its first wheel for Python {version}"
            )
            self.as_of = later

    def _may_move_date(self) -> bool:
        """A date that the user wrote is kept to. `commit` asks for the nearest that works."""
        return self.request.as_of == "commit" and (self.as_of or date.max) < _LINUX_WHEELS_COMMON

    def _advice(self, failure: Unresolvable, later: date | None) -> str:
        if later:
            return (
                f"The first wheel of {failure.blocked} that fits is from {later}. "
                f"Try `as_of: {later}`, or leave out `as_of`."
            )
        if isinstance(failure, NeedsCompiler) and self.base:
            return "Name a base that has a C compiler, such as `python:3.11`, or leave out `base`."
        if failure.blocked:
            return f"Try another `python` or `as_of`, or another version of {failure.blocked}."
        return ""

    def _on_python(self, version: str, index: "Index") -> Image:
        compiler = self.request.compiler
        try:
            return self._on(self.base or bases.python_base(version, compiler, self.progress), index)
        except NeedsCompiler as failure:
            if compiler or self.base:
                raise
            # The compiler stays in the image: what it builds may link to its libraries.
            self.progress(f"{failure.blocked} needs a C compiler")
            return self._on(bases.python_base(version, True, self.progress), index)

    def _on(self, base: Image, index: "Index") -> Image:
        from missions.environments.packages import package_layers

        requirements = self.request.requirements
        workshop = Workshop(base, index.folder)
        layers = package_layers(workshop, index, requirements, self.as_of, self.progress)
        named = ", ".join(requirements[:5]) + (", …" if len(requirements) > 5 else "")
        period = f", as of {self.as_of}" if self.as_of else ""
        self.progress("Storing the image")
        # Before version 3, matplotlib fails where there is no display unless it is told so.
        return bases.extended(base, layers, f"{base.label} + {named}{period}", ["MPLBACKEND=Agg"])

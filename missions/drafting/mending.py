"""Changes to a plan that may get a failed trial further. None touches the repository's code."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from broker.protocol import WORKSPACE
from missions.diagnosis import Finding
from missions.drafting.request import Plan, Request, name_of
from missions.environments import names
from missions.environments.checkout import joined
from missions.environments.request import checked_requirement

# The last commit often only touches the README, years after the code last ran.
_EARLIER = timedelta(days=730)

Mend = tuple[Plan, str]


@dataclass(frozen=True)
class Mender:
    """What the request states is never changed."""

    request: Request
    files: Collection[str]
    committed_on: date

    def mend(self, plan: Plan, failure: Finding) -> Mend | None:
        match failure.kind:
            case "module":
                return self._own_module(plan, failure.name) or self._package(plan, failure.name)
            case "python_2" if not (self.request.python or self.request.image):
                return _with(plan, "The code is Python 2: using Python 2.7.", python="2.7")
            case "removed_name" | "removed_module":
                return self._earlier(plan, failure.name)
            case "compiler" if not self.request.image:
                return _with(plan, "It compiles code: adding a compiler.", compiler=True)
            case "environment":
                return self._installable(plan, failure.advice)
            case "file":
                return self._script_folder(plan, failure.name) or self._folder(plan, failure.name)
        return None

    def _own_module(self, plan: Plan, name: str) -> Mend | None:
        ends = (f"/{name}/__init__.py", f"/{name}.py")
        homes = [
            f"/{path}".removesuffix(end)
            for path in self.files
            for end in ends
            if f"/{path}".endswith(end)
        ]
        if not homes or (
            names.package_for(name) in names.WELL_KNOWN and min(homes) not in ("", "/src")
        ):
            return None
        home = WORKSPACE + min(homes, key=len)
        search = ":".join(filter(None, [plan.env.get("PYTHONPATH"), home]))
        why = f"{name} is the repository's own module: setting PYTHONPATH."
        return replace(plan, env=plan.env | {"PYTHONPATH": search}), why

    def _package(self, plan: Plan, name: str) -> Mend | None:
        listed = plan.environment.get("requirements", [])
        try:
            package = checked_requirement(names.package_for(name))
        except ValueError:
            return None
        if name in names.STANDARD or package in listed:
            return None
        guess = "" if package in names.WELL_KNOWN else " Its name on the index is a guess."
        as_of = plan.environment.get("as_of") if listed or self.request.as_of else "commit"
        why = f"The module {name} was missing: adding {package}.{guess}"
        return _with(plan, why, requirements=[*listed, package], as_of=as_of)

    def _installable(self, plan: Plan, problem: str) -> Mend | None:
        if absent := re.search(r"has no package named (\S+?)\.?(?:\s|$)", problem):
            listed = plan.environment.get("requirements", [])
            kept = [
                text
                for text in listed
                if name_of(text) != absent[1] or text in self.request.packages
            ]
            return _with(plan, f"The index has no {absent[1]}: leaving it out.", requirements=kept)
        if self.request.as_of or not plan.environment.get("as_of"):
            return None
        why = "The packages of the commit's day cannot be installed: using today's."
        return _with(plan, why, as_of=None)

    def _earlier(self, plan: Plan, name: str) -> Mend | None:
        as_of = plan.environment.get("as_of")
        if self.request.as_of or self.request.image:
            return None
        if as_of is None:
            return _with(plan, f"{name} is gone: using the commit's own time.", as_of="commit")
        day = (self.committed_on if as_of == "commit" else date.fromisoformat(as_of)) - _EARLIER
        return _with(plan, f"{name} is gone: using the packages of {day}.", as_of=str(day))

    def _script_folder(self, plan: Plan, name: str) -> Mend | None:
        if self.request.working_directory:
            return None
        for at, word in enumerate(plan.run_argv):
            script = joined(plan.working_directory, word)
            folder = posixpath.dirname(script)
            if script in self.files and folder and self._holds(joined(folder, name)):
                argv = [*plan.run_argv[:at], posixpath.basename(script), *plan.run_argv[at + 1 :]]
                why = f"It looks for {name} from its own folder: running it in {folder}."
                return replace(plan, run_argv=argv, working_directory=folder), why
        return None

    def _holds(self, path: str) -> bool:
        return any(f"{file}/".startswith(f"{path}/") for file in self.files)

    def _folder(self, plan: Plan, name: str) -> Mend | None:
        """Git keeps no empty folder, so one for results is often missing."""
        folder = posixpath.dirname(name) if posixpath.splitext(name)[1] else name
        inside = joined(plan.working_directory, folder)
        if self.request.setup or not folder or inside.startswith(("/", "..")):
            return None
        if inside == "." or self._holds(inside):
            return None
        argv = [*(plan.setup_argv or ["mkdir", "-p", "--"]), folder]
        return replace(plan, setup_argv=argv), f"The folder {folder} was missing: making it first."


def _with(plan: Plan, why: str, **changes: Any) -> Mend | None:
    environment = plan.environment | changes
    return (
        None if environment == plan.environment else (replace(plan, environment=environment), why)
    )

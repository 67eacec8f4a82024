"""Works out a repository's environment from its files, without running any of them."""

import configparser
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import yaml
from packaging.utils import canonicalize_name

from missions.environments import lock_files, names, periods, project_files
from missions.environments.checkout import Checkout, joined
from missions.environments.program import Program, trace
from missions.environments.request import Environment
from missions.environments.requirement_files import Declared, read_requirements

_OTHER_LANGUAGES = {"R": "r-base:4.4.2", "Rscript": "r-base:4.4.2", "julia": "julia:1.11"}
_REQUIREMENTS = (
    r"requirements?\.(txt|in)|requirements/(base|common|main|requirements)\.txt"
    r"|(pip[-_]?)?req(uirement)?s(?![^/]*(dev|doc|test|lint|opt))[^/]*\.txt"
)
_VARIANT = re.compile(r"-(binary|contrib|cpu|gpu|headless|nightly)\b")
# A file of the wrong shape fails in whichever of these ways its reader meets first.
_MALFORMED = (
    *(AttributeError, LookupError, MemoryError, RecursionError, StopIteration, SyntaxError),
    *(TypeError, ValueError, configparser.Error, yaml.YAMLError),
)
_MAX_NOTES = 40


@dataclass(frozen=True)
class Detected:
    environment: Environment
    notes: list[str]  # each one printable line


class _Declarations:
    """Reads the declaring files in order of trust, until one of them lists packages."""

    def __init__(self, checkout: Checkout, program: Program) -> None:
        self.checkout = checkout
        self.imported = set(program.packages)
        self.python: str | None = None
        self.declared = Declared()
        self.notes: list[str] = []

    def read_folder(self, folder: str) -> None:
        def text(path: str) -> str:
            return self.checkout.text(path) or ""

        readers: dict[str, Callable[[str], Declared]] = {
            r"\.python-version|runtime\.txt": lambda path: project_files.python_version(text(path)),
            r"uv\.lock": lambda path: lock_files.uv_lock(text(path), self.python),
            r"poetry\.lock": lambda path: lock_files.poetry_lock(text(path), self.python),
            r"pipfile\.lock": lambda path: lock_files.pipfile_lock(text(path)),
            _REQUIREMENTS: lambda path: read_requirements(self.checkout, path, self.imported),
            r"(conda[-_]?)?env(ironment)?\.ya?ml": lambda path: project_files.conda_environment(
                text(path), self.imported
            ),
            r"pyproject\.toml": lambda path: project_files.pyproject(text(path)),
            r"pipfile": lambda path: project_files.pipfile(text(path)),
            r"setup\.cfg": lambda path: project_files.setup_cfg(text(path)),
            r"setup\.py": lambda path: project_files.setup_py(text(path)),
        }
        for pattern, reader in readers.items():
            found = self.checkout.named(folder, pattern)
            for path in sorted(found, key=lambda p: (p.endswith(".in"), len(p)))[:1]:
                try:
                    self._take(path, reader(path))
                except _MALFORMED as error:
                    self.notes.append(f"{path} could not be read: {error}")

    def _take(self, path: str, declared: Declared) -> None:
        if declared.python and not self.python:
            self.python = periods.within(declared.python)
            if self.python:
                self.notes.append(f"Python {self.python}: from {path}.")
        if not self.declared.requirements:
            self.declared = declared
            if declared.requirements:
                self.notes.append(f"Packages: from {path}.")
            self.notes += [f"{path}: left out. {reason}" for reason in declared.refused]
            self.notes += [f"{path}: {note}" for note in declared.notes]


def _covered(package: str, declared: set[str]) -> bool:
    if _VARIANT.sub("", package) in {_VARIANT.sub("", name) for name in declared}:
        return True
    # A name guessed from an import may be part of the real one: python-louvain, pyserial.
    return package not in names.WELL_KNOWN and any(package in name for name in declared)


def _add_imports(declared: Declared, program: Program, notes: list[str]) -> None:
    def listed() -> set[str]:
        return {canonicalize_name(requirement.name) for requirement in declared.requirements}

    before = len(declared.requirements)
    for word in " ".join(program.installs).split():
        if not word.startswith("-") and re.split(r"[^\w.-]", word.strip("'\""))[0] not in listed():
            declared.add(word.strip("'\""))
    if len(declared.requirements) > before:
        notes.append("Packages: from the notebook's `pip install` lines.")
    known = listed()
    for package, importer in sorted(program.packages.items()):
        if not _covered(package, known):
            declared.add(package)
            guess = "" if package in names.WELL_KNOWN else " Its name on the index is a guess."
            notes.append(f"{package}: needed by {importer}.{guess}")
    declared.locked &= len(declared.requirements) == before
    if unsure := sorted(program.doubtful.keys() - program.packages.keys() - known):
        notes.append(f"Left out, as optional or perhaps never imported: {', '.join(unsure)}.")


def detect(root: Path, argv: list[str], working_directory: str) -> Detected:
    if image := _OTHER_LANGUAGES.get(posixpath.basename(argv[0]) if argv else ""):
        note = f"{argv[0]} runs in its own image. For add-on packages, name one that has them."
        return Detected(Environment(base=image), _printable([note]))
    checkout, start = Checkout(root), joined(".", working_directory or ".")
    program = trace(checkout, argv, start)
    files = _Declarations(checkout, program)
    nearest = [*map(PurePosixPath, program.scripts[:1]), PurePosixPath(start, "command")]
    folders = dict.fromkeys(folder for path in nearest for folder in path.parents)
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        files.read_folder(str(folder))

    python, declared, notes = files.python, files.declared, [*files.notes, *program.notes]
    if program.python_2 and not python:
        python = "2.7"
        notes.insert(0, f"Python 2.7: {program.python_2} is written for Python 2.")
    _add_imports(declared, program, notes)
    requirements = list(map(str, declared.requirements))
    # Outside a lock file, even pinned packages bring unpinned ones with them.
    as_of = "commit" if requirements and not declared.locked else None
    if as_of:
        notes.append("Whatever is not pinned is taken as it stood on the day of the commit.")
    if not requirements:
        notes.append("No package beyond the standard library was found.")
    fields = {"python": python, "requirements": requirements, "as_of": as_of}
    return Detected(Environment.model_validate(fields), _printable(notes))


def _printable(notes: list[str]) -> list[str]:
    """They quote a stranger's text and become comments in a draft, which a newline would end."""
    if len(notes) > _MAX_NOTES:
        notes = [*notes[:_MAX_NOTES], f"{len(notes) - _MAX_NOTES} more notes are not shown."]
    return ["".join(c if c.isprintable() else " " for c in note[:400]) for note in notes]

"""Follows a command to its scripts, and those to the packages that they import."""

import posixpath
import re
from dataclasses import dataclass, field

from missions.environments import names
from missions.environments.checkout import Checkout, joined
from missions.environments.imports import Imports, Need

MAX_SOURCES = 3000
_NOTEBOOK_TOOLS = ["nbconvert", "ipykernel"]
_TOOLS = {
    "ipython": ["ipython"],
    "jupyter": _NOTEBOOK_TOOLS,
    "nbconvert": _NOTEBOOK_TOOLS,
    "nosetests": ["nose"],
    "papermill": ["papermill", "ipykernel"],
    "pytest": ["pytest"],
    "snakemake": ["snakemake"],
}
# A script's name may hold spaces, if it is quoted and no command such as `python a.py`.
_WORD = re.compile(
    r"""(['"])((?!(?:python|ipython|bash|sh|cd|jupyter)[\d.]* )[\w ./()-]+\.(?:py|ipynb|sh))\1"""
    r"""|[^\s'";&|<>()=:]+"""
)
_ASIDE = re.compile(r"(^|/)(docs?|tests?|testing)/|(^|/)(setup|conftest|test_[^/]*)\.py$")


@dataclass
class Program:
    scripts: list[str] = field(default_factory=list)  # those that the command names
    packages: dict[str, str] = field(default_factory=dict)  # and what needs each
    doubtful: dict[str, str] = field(default_factory=dict)  # optional, or perhaps never reached
    installs: list[str] = field(default_factory=list)
    python_2: str | None = None  # the file that shows it
    notes: list[str] = field(default_factory=list)


def _unquoted(word: re.Match[str]) -> str:
    return word[2] or word[0]


class _Tracer:
    def __init__(self, checkout: Checkout, folder: str) -> None:
        self.checkout, self.folder, self.program = checkout, folder, Program()
        self.files = set(checkout.files)
        self.pending: list[tuple[str, Need]] = []
        self.reached: dict[str, Need] = {}
        # Every folder from which a top-level name could be imported, the shallowest first.
        self.homes: dict[str, list[str]] = {}
        sources = (file for file in self.files if file.endswith((".py", ".pyx")))
        for file in sorted(sources, key=lambda file: (len(file), file)):
            parts = posixpath.splitext(file)[0].split("/")
            for depth, part in enumerate(parts):
                homes = self.homes.setdefault(part, [])
                if len(homes) < 20 and (home := "/".join(parts[:depth]) or ".") not in homes:
                    homes.append(home)

    def read_command(self, text: str, folder: str, shell_scripts: set[str]) -> None:
        folders, previous = [folder], ""
        for word in map(_unquoted, _WORD.finditer(re.sub(r"(?m)^[ \t]*#.*", "", text))):
            if previous == "cd" and len(folders) < 20:
                folders.insert(0, joined(folders[0], word))
            path = next((p for f in folders if (p := joined(f, word)) in self.files), "")
            if word == "make" and (found := self.checkout.named(folder, "makefile")):
                path = found[0]
            tools = _TOOLS.get(word, _NOTEBOOK_TOOLS if path.endswith(".ipynb") else [])
            self.program.packages |= dict.fromkeys(tools, "the command")
            if path.endswith((".py", ".ipynb")):
                self.program.scripts.append(path)
            elif path.lower().endswith((".sh", "makefile")):
                if path not in shell_scripts and len(shell_scripts) < 50:
                    shell_scripts.add(path)
                    self.read_command(self.checkout.text(path) or "", folder, shell_scripts)
            elif previous in ("-m", "unittest") and word not in _TOOLS:
                self.program.scripts += self._files_of(f"{word}.__main__", folders[0])
            previous = word

    def _files_of(self, module: str, home: str) -> list[str]:
        parts = module.split(".")
        stems = (joined(home, "/".join(parts[: n + 1])) for n in range(len(parts)))
        paths = (f"{stem}{end}" for stem in stems for end in ("/__init__.py", ".py", ".pyx"))
        return [path for path in paths if path in self.files]

    def _home(self, top: str, importer: str) -> str | None:
        homes = self.homes.get(top, [])
        on_path = [self.folder, *(posixpath.dirname(s) or "." for s in self.program.scripts[:20])]
        for folder in on_path:
            if self._files_of(top, folder):
                return folder
        # Scripts reach other folders through sys.path. But docs/numpy.py is not numpy.
        if top in names.STANDARD or names.package_for(top) in names.WELL_KNOWN:
            return next(
                (h for h in (".", "src") if f"{joined(h, top)}/__init__.py" in self.files), None
            )
        near = posixpath.dirname(importer) or "."
        home = near if self._files_of(top, near) else next(iter(homes), None)
        note = f"{top} is the repository's own, in src: the run may need PYTHONPATH."
        if home == "src" and home not in on_path and note not in self.program.notes:
            self.program.notes.append(note)
        return home

    def take(self, imports: Imports, importer: str, reach: Need) -> None:
        program = self.program
        program.installs += imports.installs
        if imports.python_2 and reach is Need.ALWAYS:
            program.python_2 = program.python_2 or importer
        for method in sorted(imports.methods):
            program.packages.setdefault(names.BY_METHOD[method], f"{method} in {importer}")
        for module, need in imports.modules.items():
            need, bare = min(need, reach), module.lstrip(".")
            top, dots = bare.partition(".")[0], len(module) - len(bare)
            if home := joined(importer, "../" * dots) if dots else self._home(top, importer):
                self.pending += [(path, need) for path in self._files_of(bare, home)]
            elif top[:1].isalpha() and top not in names.STANDARD:
                package = names.package_for(module)
                sure = need is Need.ALWAYS or (need is Need.MAYBE and package in names.WELL_KNOWN)
                (program.packages if sure else program.doubtful).setdefault(package, importer)

    def follow(self) -> None:
        for path, need in self.pending:
            if self.reached.get(path, -1) < need and len(self.reached) < MAX_SOURCES:
                self.reached[path] = need
                imports, text = Imports(), self.checkout.text(path) or ""
                (imports.read_notebook if path.endswith(".ipynb") else imports.read_code)(text)
                self.take(imports, path, need)


def trace(checkout: Checkout, argv: list[str], working_directory: str) -> Program:
    tracer = _Tracer(checkout, working_directory)
    program = tracer.program
    inline = len(argv) > 2 and "python" in argv[0] and argv[1] == "-c"
    if inline:
        imports = Imports()
        imports.read_code(argv[2])
        tracer.take(imports, "the command", Need.ALWAYS)
    else:
        words = (
            f"'{word}'" if joined(working_directory, word) in tracer.files else word
            for word in argv
        )
        tracer.read_command(" ".join(words), working_directory, set())
    tracer.pending += [(script, Need.ALWAYS) for script in program.scripts]
    if not (inline or program.scripts):
        every = [
            f for f in checkout.files if f.endswith((".py", ".ipynb")) and not _ASIDE.search(f)
        ]
        tracer.pending += [(path, Need.ALWAYS if len(every) < 4 else Need.MAYBE) for path in every]
        if every:
            program.notes.append("The command names no Python file, so all of them were read.")
    tracer.follow()
    return program

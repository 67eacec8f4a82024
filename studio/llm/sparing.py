"""Loads only the parts of an SDK that are used.

Their packages import every endpoint's types to re-export them: up to 3,800 modules, which is most
of a cold start. Here such a package finds each name when it is first asked for.
"""

import re
import sys
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_RE_EXPORTING = re.compile(r"anthropic|anthropic\.resources.*|(anthropic|openai)\.types.*")
_IMPORT = re.compile(r"^from (\.+\w[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")


class _Loader(SourceFileLoader):
    def exec_module(self, package: ModuleType) -> None:
        homes = {
            alias or name: (module, name)
            for module, names in _IMPORT.findall(self.get_source(self.name) or "")
            for name, alias in _NAME.findall(names)
        }

        run_as_written = cache(partial(super().exec_module, package))

        def find(name: str) -> object:
            if name in homes:
                module, original = homes[name]
                return getattr(import_module(module, self.name), original)
            if PathFinder.find_spec(name, package.__path__):
                return import_module(f".{name}", self.name)
            if name == "__all__" or not name.startswith("_"):
                run_as_written()
            if name in vars(package):
                return vars(package)[name]
            raise AttributeError(f"module {self.name!r} has no attribute {name!r}")

        vars(package)["__getattr__"] = lambda name: vars(package).setdefault(name, find(name))


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if _RE_EXPORTING.fullmatch(name) else None
        if spec and spec.origin and spec.origin.endswith("__init__.py"):
            spec.loader = _Loader(name, spec.origin)
        return spec


def install() -> None:
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)

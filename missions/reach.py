"""Which files and addresses a request may name: any from a terminal, few through the server."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings

from evidence.errors import BadInput

Progress = Callable[[str], None]


def quiet(line: str) -> None:
    pass


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def _hidden(path: Path) -> bool:
    roots = [root for root in settings.FORGE_REPO_ROOTS if path.is_relative_to(root)]
    return all(any(part.startswith(".") for part in path.relative_to(root).parts) for root in roots)


@dataclass(frozen=True)
class Reach:
    base: Path  # what relative paths start from
    trusted: bool

    @classmethod
    def terminal(cls, base: Path | None = None) -> "Reach":
        return cls(base or Path.cwd(), trusted=True)

    @classmethod
    def server(cls) -> "Reach":
        return cls(next(iter(settings.FORGE_REPO_ROOTS), Path("/")), trusted=False)

    def path(self, text: str | Path) -> Path:
        named = str(text)
        if named.startswith("file://"):
            named = unquote(urlsplit(named).path)
        path = Path(os.path.realpath(self.base / os.path.expanduser(named)))
        allowed = any(path.is_relative_to(root) for root in settings.FORGE_REPO_ROOTS)
        if not self.trusted and (not allowed or path.is_relative_to(settings.FORGE_HOME)):
            raise BadInput(
                f"{text} lies outside the folders that the server may read. "
                "Add its folder to FORGE_REPO_ROOTS."
            )
        return path

    def file(self, text: str) -> Path:
        path = self.path(text)
        if not self.trusted and _hidden(path):
            raise BadInput(
                f"{text} is hidden, and may hold secrets, so the server does not read it. "
                "Copy it to a plain name under FORGE_REPO_ROOTS."
            )
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            raise BadInput(f"There is no readable file at {path}.")
        return path

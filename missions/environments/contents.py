"""Reads which packages an image holds from its layers, without running or unpacking anything."""

import posixpath
import re
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

from evidence.blobs import CHUNK

_PYTHON = re.compile(
    r"/(site|dist)-packages/[^/]+(\.dist-info/METADATA|\.egg(-info)?(/(EGG-INFO/)?PKG-INFO)?)$"
)
_DPKG = re.compile(r"^/var/lib/dpkg/status(\.d/[^/.]+)?$")
_R = re.compile(r"/(site-)?library/[^/]+/DESCRIPTION$")
_INTERPRETER = re.compile(r"^(.*)/bin/python(\d\.\d+)$")
_PATCH_LEVEL = re.compile(r"/include/python\d\.\d+m?/patchlevel\.h$")
_MAX_METADATA = 32 << 20


@dataclass(frozen=True)
class Contents:
    packages: list[dict[str, str]]
    python_version: str


def _field(text: str, name: str) -> str:
    found = re.search(rf"^{name}:[ \t]*(\S{{1,200}})", text, re.MULTILINE)
    return found[1] if found else ""


def _packages(path: str, text: str) -> list[tuple[str, str, str]]:
    if _DPKG.search(path):
        return [
            ("dpkg", _field(stanza, "Package"), _field(stanza, "Version"))
            for stanza in text.split("\n\n")
            if "Status:" not in stanza or " installed\n" in stanza
        ]
    if _R.search(path):
        return [("r", _field(text, "Package"), _field(text, "Version"))]
    return [("python", _field(text, "Name"), _field(text, "Version"))]


class Layer:
    """What one layer adds and removes."""

    def __init__(self) -> None:
        self.packages: dict[str, list[tuple[str, str, str]]] = {}
        self.versions: dict[str, str] = {}  # of interpreters and their headers, by path
        self.removed: set[str] = set()

    @classmethod
    def read(cls, stream: IO[bytes]) -> "Layer":
        layer = cls()
        with stream, tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
            while member := archive.next():
                path = posixpath.normpath("/" + member.name.lstrip("/"))
                folder, name = posixpath.split(path)
                if name == ".wh..wh..opq":
                    layer.removed.add(folder)
                elif name.startswith(".wh."):
                    layer.removed.add(posixpath.join(folder, name.removeprefix(".wh.")))
                elif named := _INTERPRETER.match(path):
                    layer.versions[path] = named[2]
                elif member.isfile():
                    layer._note(path, archive, member)
            # The store checks a blob's hash on reaching its end.
            while stream.read(CHUNK):
                pass
        return layer

    def apply(self, upper: "Layer") -> None:
        def kept(path: str) -> bool:
            while path not in upper.removed and path != "/":
                path = posixpath.dirname(path)
            return path not in upper.removed

        self.packages = {p: v for p, v in self.packages.items() if kept(p)} | upper.packages
        self.versions = {p: v for p, v in self.versions.items() if kept(p)} | upper.versions

    def _note(self, path: str, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        if not any(pattern.search(path) for pattern in (_PYTHON, _DPKG, _R, _PATCH_LEVEL)):
            return
        content = archive.extractfile(member)
        text = content.read(_MAX_METADATA).decode(errors="replace") if content else ""
        if not _PATCH_LEVEL.search(path):
            self.packages[path] = _packages(path, text)
        elif version := re.search(r'#define PY_VERSION\s+"(\d+\.\d+\.\d+)', text):
            self.versions[path] = version[1]

    def python_version(self, search_path: list[str]) -> str:
        for folder in search_path:
            here = [path for path in self.versions if posixpath.dirname(path) == folder]
            if here:
                minor = max((self.versions[path] for path in here), key=lambda v: (len(v), v))
                headers = f"{posixpath.dirname(folder)}/include/python{minor}"
                exact = (v for path, v in self.versions.items() if path.startswith(headers))
                return next(exact, minor)[:32]
        return ""


def combined(layers: Iterable[Layer], search_path: list[str]) -> Contents:
    whole = Layer()
    for layer in layers:
        whole.apply(layer)
    found = {package for listed in whole.packages.values() for package in listed if package[1]}
    return Contents(
        [
            {"kind": kind, "name": name, "version": version}
            for kind, name, version in sorted(found, key=lambda p: (p[0], p[1].lower(), p))
        ],
        whole.python_version(search_path),
    )

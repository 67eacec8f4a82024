"""Reads lock files. They hold pins for every system and Python, of which one is wanted."""

import json
import platform
import tomllib
from typing import Any

from packaging.markers import Marker
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from missions.environments.periods import within
from missions.environments.project_files import poetry_range
from missions.environments.requirement_files import Declared
from missions.environments.targets import Target


def _holds(marker: Any, python: str | None) -> bool:
    if not isinstance(marker, str):
        return True
    target = Target.likely(python or "3.11", f"linux/{platform.machine()}")
    return Marker(marker).evaluate(target.markers | {"extra": ""})


def _pin(declared: Declared, package: dict[str, Any], from_index: bool) -> None:
    if from_index:
        declared.add(f"{package['name']}=={package['version']}")
    else:
        declared.refused.append(f"{package['name']} does not come from the index.")


def uv_lock(text: str, python: str | None) -> Declared:
    document = tomllib.loads(text)
    python = python or within(document.get("requires-python", ""), must=True)
    declared = Declared(python=python, locked=True)
    by_name: dict[str, list[dict[str, Any]]] = {}
    for package in document.get("package", []):
        by_name.setdefault(package["name"], []).append(package)
    local = {"editable", "virtual"}
    edges = [{"name": name} for name, [p, *_] in by_name.items() if p["source"].keys() & local]
    seen = set()
    for edge in edges:
        if not _holds(edge.get("marker"), python):
            continue
        package = next(
            p for p in by_name[edge["name"]] if edge.get("version") in (None, p.get("version"))
        )
        for extra in ["", *edge.get("extra", [])]:
            if (package["name"], extra) in seen:
                continue
            seen.add((package["name"], extra))
            if extra:
                edges += package.get("optional-dependencies", {}).get(extra, [])
                continue
            edges += package.get("dependencies", [])
            if not package["source"].keys() & local:
                _pin(declared, package, "registry" in package["source"])
    return declared


def poetry_lock(text: str, python: str | None) -> Declared:
    document = tomllib.loads(text)
    supported = poetry_range(document.get("metadata", {}).get("python-versions", "*"))
    python = python or within(supported, must=True)
    declared = Declared(python=python, locked=True)
    packages = document.get("package", [])
    # Older lock files put a package's marker only on the lines that depend on it.
    needed: dict[str, bool] = {}
    for package in packages:
        for name, bounds in package.get("dependencies", {}).items():
            options = bounds if isinstance(bounds, list) else [bounds]
            holds = any(
                not isinstance(o, dict) or _holds(o.get("markers"), python) for o in options
            )
            needed[canonicalize_name(name)] = needed.get(canonicalize_name(name), False) or holds
    chosen = {}
    for package in packages:
        name, marker = canonicalize_name(package["name"]), package.get("markers")
        runs_on = SpecifierSet(
            poetry_range(package.get("python-versions", "*")).replace(".*", ".0")
        )
        if (
            not package.get("optional")
            and package.get("category") != "dev"
            and "main" in package.get("groups", ["main"])
            and _holds(marker.get("main") if isinstance(marker, dict) else marker, python)
            and ("groups" in package or needed.get(name, True))
            and (name not in chosen or f"{python}.99" in runs_on)
        ):
            chosen[name] = package
    for package in chosen.values():
        _pin(declared, package, package.get("source", {}).get("type", "legacy") == "legacy")
    return declared


def pipfile_lock(text: str) -> Declared:
    document = json.loads(text)
    declared = Declared(python=document["_meta"].get("requires", {}).get("python_version"))
    declared.locked = True
    for name, package in document["default"].items():
        if "version" not in package:
            declared.refused.append(f"{name} does not come from the index.")
        else:
            marker = f"; {package['markers']}" if package.get("markers") else ""
            declared.add(f"{name}{package['version']}{marker}")
    return declared

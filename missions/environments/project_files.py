"""Reads the files in which a project declares what it needs, lock files aside."""

import ast
import configparser
import re
import tomllib
from typing import Any

import yaml

from missions.environments.imports import MAX_PARSED_CHARACTERS, parse
from missions.environments.requirement_files import Declared


def _listing(lines: Any, python: Any = None) -> Declared:
    declared = Declared(python=python and str(python))
    for line in lines.splitlines() if isinstance(lines, str) else lines:
        if bare := line.partition("#")[0].strip():
            declared.add(bare)
    return declared


def poetry_range(written: Any) -> str:
    """Poetry's and Pipenv's ways of bounding a version, in the standard's words."""
    text = str(written.get("version", "*") if isinstance(written, dict) else written).strip()
    if text == "*" or "|" in text or isinstance(written, list):
        return ""
    if not (loose := re.fullmatch(r"([\^~]) ?(\d+(?:\.\d+)*)", text)):
        return f"=={text}" if text[:1].isdigit() else text
    parts = [int(part) for part in loose[2].split(".")]
    fixed = next((n for n, part in enumerate(parts) if part), len(parts)) if loose[1] == "^" else 1
    fixed = min(fixed, len(parts) - 1)
    return f">={loose[2]},<{'.'.join(map(str, [*parts[:fixed], parts[fixed] + 1]))}"


def _table(packages: dict[str, Any], python: Any = None) -> Declared:
    declared = Declared(python=python)
    for name, bound in packages.items():
        details = bound if isinstance(bound, dict) else {}
        if details.keys() & {"git", "path", "url", "file"}:
            declared.refused.append(f"{name} does not come from the index.")
        elif not details.get("optional"):
            extras = f"[{','.join(details['extras'])}]" if details.get("extras") else ""
            marker = f"; {details['markers']}" if details.get("markers") else ""
            declared.add(f"{name}{extras}{poetry_range(bound)}{marker}")
    return declared


def pyproject(text: str) -> Declared:
    document = tomllib.loads(text)
    project = document.get("project", {})
    poetry = document.get("tool", {}).get("poetry", {}).get("dependencies")
    if poetry and "dependencies" not in project:
        return _table(poetry)
    return _listing(project.get("dependencies", []), project.get("requires-python"))


def pipfile(text: str) -> Declared:
    document = tomllib.loads(text)
    return _table(document.get("packages", {}), document.get("requires", {}).get("python_version"))


def setup_cfg(text: str) -> Declared:
    config = configparser.RawConfigParser(strict=False)
    config.read_string(text)
    options = dict(config["options"]) if "options" in config else {}
    return _listing(options.get("install_requires", ""), options.get("python_requires"))


def setup_py(text: str) -> Declared:
    nodes = list(ast.walk(parse(text)))
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    given = {node.arg: node.value for node in nodes if isinstance(node, ast.keyword)}

    def literal(name: str) -> Any:
        node = given.get(name, ast.Constant(""))
        try:
            return ast.literal_eval(
                assigned.get(node.id, node) if isinstance(node, ast.Name) else node
            )
        except ValueError:
            return None

    listed = literal("install_requires")
    declared = _listing(listed or "", literal("python_requires"))
    if listed is None:
        declared.refused.append("install_requires is computed, and Forge does not run setup.py.")
    return declared


def conda_environment(text: str, imported: set[str]) -> Declared:
    if len(text) > MAX_PARSED_CHARACTERS:
        raise ValueError("too long to parse")
    declared = Declared()
    for entry in yaml.load(text, yaml.BaseLoader).get("dependencies") or []:
        if isinstance(entry, str):
            declared.add_conda(entry, imported)
        else:
            for line in entry.get("pip") or []:
                declared.add(line.strip())
    return declared


def python_version(text: str) -> Declared:
    named = re.search(r"^(?:c?python-?)?(\d\.\d+)", text, re.MULTILINE)
    return Declared(python=named[1] if named else None)

"""Resolves and installs wheels with uv, which is never allowed to build: that runs package code."""

import configparser
import os
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import uv
from platformdirs import user_config_path

from evidence.errors import Unavailable
from missions.environments.errors import Unresolvable
from missions.environments.targets import Target


def without_credentials(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def _pip_mirror() -> str | None:
    """Sites with a mirror of their own have mostly told pip alone."""
    files = [
        Path("/etc/pip.conf"),
        Path.home() / ".pip/pip.conf",
        user_config_path("pip") / "pip.conf",
    ]
    config = configparser.RawConfigParser(strict=False)
    config.read([*files, os.environ.get("PIP_CONFIG_FILE", "")])
    return os.environ.get("PIP_INDEX_URL") or config.get("global", "index-url", fallback=None)


def _uv(folder: Path, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    env = dict(os.environ)
    if not env.keys() & {"UV_DEFAULT_INDEX", "UV_INDEX_URL"} and (mirror := _pip_mirror()):
        env["UV_DEFAULT_INDEX"] = mirror
    argv = [uv.find_uv_bin(), "pip", *arguments, "--no-build", "--python", sys.executable]
    argv += ["--no-python-downloads", "--no-progress", "--color=never"]
    return subprocess.run(argv, input=stdin, cwd=folder, env=env, capture_output=True, text=True)


def _output(answer: subprocess.CompletedProcess[str]) -> str:
    if answer.returncode:
        explanation = without_credentials(answer.stderr.strip())
        raise Unavailable(f"Packages could not be fetched from the index.\n{explanation}")
    return answer.stdout


def _options(target: Target) -> list[str]:
    return [f"--python-version={target.version}", f"--python-platform={target.uv_platform}"]


def index_settings(folder: Path) -> tuple[list[str], list[str]]:
    """The indexes in the order that uv asks them, and the `find-links` locations."""
    listing = _output(_uv(folder, "compile", "-", "--emit-index-url", "--emit-find-links"))
    extra, default, links = (
        re.findall(rf"^--{option} (.+)$", listing, re.MULTILINE)
        for option in ("extra-index-url", "index-url", "find-links")
    )
    return [*extra, *default], links


def resolve(
    requirements: list[str],
    target: Target,
    as_of: date | None,
    preferred: dict[str, str],
    folder: Path,
) -> dict[str, str] | None:
    """Versions by name, or None where only a build from source could help."""
    # uv keeps the pins that it finds in its output file, as far as they fit.
    output = folder / "pins.txt"
    output.write_text("".join(f"{name}=={version}\n" for name, version in preferred.items()))
    options = [*_options(target), f"--output-file={output}", "--no-annotate", "--no-header"]
    if as_of:
        options.append(f"--exclude-newer={as_of}T23:59:59.999Z")
    answer = _uv(folder, "compile", "-", *options, stdin="\n".join(requirements))
    if answer.returncode and "No solution found" in answer.stderr:
        if re.search(r"wheel|exclude-newer|publish time|upload date", answer.stderr):
            return None
        cause = without_credentials(answer.stderr.partition("cause:")[2] or answer.stderr)
        raise Unresolvable(
            f"The requirements cannot be met on Python {target.minor}. {' '.join(cause.split())}"
        )
    return dict(re.findall(r"^([\w.-]+)(?:\[.*\])?==([^\s;]+)", _output(answer), re.MULTILINE))


def install(pins: dict[str, str], target: Target, prefix: Path, site: Path) -> None:
    """Importable files go to `site`; programs and data stay in `prefix`."""
    options = [*_options(target), f"--prefix={prefix}", "--no-deps", "--link-mode=hardlink"]
    options += ["--no-compile-bytecode", "--no-installer-metadata"]
    listing = "\n".join(f"{name}=={version}" for name, version in pins.items())
    _output(_uv(prefix.parent, "install", "-r", "-", *options, stdin=listing))
    for installed in list(prefix.glob("lib*/python*/*-packages")):
        if installed.exists() and any(installed.iterdir()):
            installed.rename(site)

"""The layer that holds one of this machine's interpreters, moved to /usr/local."""

import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

from missions.environments import bytecode
from missions.environments.host_system import add_libraries, library_path, needed_libraries
from missions.environments.layers import Layer
from missions.environments.pythons import GUEST, Python, host_env

PREFIX = "/usr/local"
_LEFT_OUT = {
    *("site-packages", "dist-packages", "sitecustomize.py", "usercustomize.py"),
    *("EXTERNALLY-MANAGED", "__pycache__", "ensurepip", "idlelib", "test", "tests", "turtledemo"),
}


def _left_out(name: str) -> bool:
    return name in _LEFT_OUT or name.endswith((".pyc", ".pyo", ".a", ".o"))


def moved(python: Python, path: str | Path) -> str:
    return f"{PREFIX}/{os.path.relpath(path, python.prefix)}"


def python_layer(python: Python, system: Layer) -> Layer:
    layer = Layer()
    program = f"python{python.minor}"
    layer.file(f"{PREFIX}/bin/{program}", Path(python.executable))
    for name in ("python", f"python{python.version[0]}"):
        layer.link(f"{PREFIX}/bin/{name}", program)
    layer.tree(moved(python, python.stdlib), Path(python.stdlib), _left_out)
    layer.tree(moved(python, python.include), Path(python.include))

    extensions = sorted(Path(python.stdlib, "lib-dynload").glob("*.so"))
    libraries = needed_libraries([Path(python.executable), *extensions])
    for name, source in list(libraries.items()):
        if python.prefix != "/usr" and source.resolve().is_relative_to(python.prefix):
            del libraries[name]
            path = moved(python, source.parent.resolve() / source.name)
            layer.file(path, source)
            if name.startswith("libpython") and not name.endswith(".so"):
                layer.link(path[: path.rindex(".so") + 3], source.name)  # for the linker
            if library_path(source.name) not in system.entries:
                layer.link(library_path(source.name), path)
    add_libraries(layer, libraries, system)
    _forget_prefix(layer, python.prefix)
    _add_bundled_tools(layer, python)
    _compile(layer, python)
    return layer


def _forget_prefix(layer: Layer, prefix: str) -> None:
    """Mends search paths and build settings, and keeps the owner's name out of shared images."""
    if prefix in ("/usr", PREFIX):
        return
    old = os.fsencode(prefix)
    # In a binary, offsets must not move, and the path's end may double as the version string.
    blanked = os.path.basename(old).rjust(len(old), b"/")
    for path, entry in layer.entries.items():
        content = layer.read(path)
        if old in content:
            content = content.replace(old, blanked if b"\0" in content else PREFIX.encode())
            layer.file(path, content, executable=bool(entry.mode & 0o100))


def _add_bundled_tools(layer: Layer, python: Python) -> None:
    """pip and setuptools as this Python shipped them: old code takes pkg_resources for granted."""
    site = moved(python, python.site)
    layer.folder(site)
    for wheel in sorted(Path(python.stdlib, "ensurepip", "_bundled").glob("*.whl")):
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if not name.endswith(("/", ".exe")):
                    layer.file(f"{site}/{name}", archive.read(name))
    if f"{site}/pip/__main__.py" in layer.entries:
        for name in ("pip", f"pip{python.version[0]}"):
            script = b'#!/bin/sh\nexec /usr/local/bin/python -m pip "$@"\n'
            layer.file(f"{PREFIX}/bin/{name}", script, executable=True)


def _compile(layer: Layer, python: Python) -> None:
    # Compiling what experiments seldom import would double the time that a first base takes.
    seldom = ("/pip/", "/setuptools/", "/lib2to3/", "/pydoc_data/")
    sources = bytecode.sources(layer, lambda path: not any(part in path for part in seldom))
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "sources.tar").open("wb") as stream:
            stream.writelines(sources.chunks())
        script = str(GUEST / "compile_sources.py")
        argv = [python.executable, *bytecode.FLAGS, script, "sources.tar", "bytecode.tar"]
        subprocess.run(argv, cwd=folder, env=host_env() | bytecode.ENV, check=True)
        with Path(folder, "bytecode.tar").open("rb") as compiled:
            bytecode.add_compiled(layer, compiled)

"""An image is read-only, so Python could never cache bytecode there: layers carry their own."""

import tarfile
from collections.abc import Callable
from typing import IO

from missions.environments.layers import Layer

# Without site, no .pth file runs. The seed fixes the order of constant sets.
FLAGS = ["-S", "-s", "-B"]
ENV = {"PYTHONHASHSEED": "0"}


def sources(layer: Layer, wanted: Callable[[str], bool]) -> Layer:
    chosen = Layer()
    chosen.entries = {
        path: entry
        for path, entry in layer.entries.items()
        if path.endswith(".py") and wanted(path)
    }
    return chosen


def add_compiled(layer: Layer, compiled: IO[bytes]) -> None:
    """Takes the output of guest/compile_sources.py: several tars, one after another."""
    with tarfile.open(fileobj=compiled, mode="r|", ignore_zeros=True) as archive:
        for member in archive:
            if member.name.endswith(".pyc") and (content := archive.extractfile(member)):
                layer.file(f"/{member.name}", content.read())

"""Stored cell outputs are not the run's, so they go before it starts."""

import json
import os
import stat

from broker import layout, trees
from broker.workspace import Workspace

_MAX_BYTES = 256 * layout.MB


def blank_all(workspace: Workspace) -> set[str]:
    """Returns the notebooks that now hold no output."""
    blank = {}
    for path, stamp in workspace.stamps().items():
        if not (path.lower().endswith(".ipynb") and stat.S_ISREG(stamp.mode)):
            continue
        if path in workspace.inputs or stamp.size > _MAX_BYTES:
            continue
        if len(os.fsencode(path)) > trees.MAX_PATH_BYTES:
            continue
        try:
            notebook = json.loads(workspace.readable(path).read_bytes())
            _blank(notebook)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            continue  # Not a notebook. If it is a declared output, it is removed like any other.
        workspace.replace(path, json.dumps(notebook, indent=1).encode() + b"\n")
        blank[path] = stamp
    workspace.excuse(blank)
    return set(blank)


def _blank(notebook: dict) -> None:
    # Format 3 keeps its cells in worksheets.
    for sheet in [notebook, *notebook.get("worksheets", [])]:
        for cell in sheet.get("cells", []) if "worksheets" in sheet else sheet["cells"]:
            if "outputs" in cell:
                cell["outputs"] = []
            if "execution_count" in cell:
                cell["execution_count"] = None
    notebook.get("metadata", {}).pop("widgets", None)

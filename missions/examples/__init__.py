"""Packaged examples. Each folder holds a draft, a note that serves as the paper, and code."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

_NOT_CODE = ("draft.yaml", "note.md", "proposal.json", "repair.diff")


@contextmanager
def unpacked(name: str, within: Path | None = None) -> Iterator[Path]:
    """A folder with the draft, the note, and the code as NAME.zip."""
    with tempfile.TemporaryDirectory(dir=within or settings.FORGE_SCRATCH) as folder:
        with zipfile.ZipFile(Path(folder, f"{name}.zip"), "w") as archive:
            for path in sorted(Path(__file__).with_name(name).glob("*.*")):
                if path.name in _NOT_CODE:
                    shutil.copy(path, folder)
                else:
                    archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes())
        yield Path(folder)

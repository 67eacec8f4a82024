"""One base image for all tests, assembled from this machine and kept between test processes."""

import hashlib
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

from missions.environments import pythons
from missions.environments.assemble import assemble_base

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_ASSEMBLING_CODE = [
    *("assemble.py", "bytecode.py", "host_python.py", "host_system.py", "layers.py", "pythons.py"),
    "image_config.py",
    *("guest/compile_sources.py", "guest/describe.py"),
]
_rows = []


def _cache_folder():
    key = hashlib.sha256(f"{sys.base_prefix} {sys.version}".encode())
    for name in _ASSEMBLING_CODE:
        key.update((pythons.GUEST.parent / name).read_bytes())
    return Path(tempfile.gettempdir(), f"forge-test-base-{os.getuid()}-{key.hexdigest()[:16]}")


@cache
def base_image():
    """The image's digest, and the files of its config and layers by their SHA-256."""
    folder = _cache_folder()

    def put(chunks):
        content = b"".join(chunks)
        name = hashlib.sha256(content).hexdigest()
        (folder / f"{name}.blob").write_bytes(content)
        return name

    with FileLock(f"{folder}.lock"):
        if not (folder / "digest").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            (folder / "digest").write_text(assemble_base(pythons.find(PYTHON), put))
    return (folder / "digest").read_text(), {path.stem: path for path in folder.glob("*.blob")}


def spare_assembling():
    """An environment that names no base then starts from this one, which was made the same way."""
    from missions.environments import remembered

    remembered.keep(remembered.key("assembled", PYTHON), registered_base())


def registered_base():
    """The base as an Image. Only the first call in a process reads its layers."""
    from django.forms import model_to_dict

    from evidence import store
    from missions.environments.images import register
    from missions.models import Image

    digest, blobs = base_image()
    for name, path in blobs.items():
        if not store.exists(name):
            with path.open("rb") as stream:
                store.put_stream(stream)
    if not _rows:
        _rows.append(model_to_dict(register(digest, "Test base")))
    return Image.objects.get_or_create(digest=digest, defaults=_rows[0])[0]

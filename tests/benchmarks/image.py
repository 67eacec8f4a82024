"""An image of 2 GB: registering it, running in it, and its export."""

import hashlib
import io
import json
import os
import tarfile
from functools import partial

from missions.models import Mission
from tests.benchmarks.measuring import run, timed, watched_row
from tests.benchmarks.serving import EMPTY
from tests.images import base_image
from tests.missions.lab import FORGE, Lab


def _add(archive, name, data):
    member = tarfile.TarInfo(name)
    member.size = len(data)
    archive.addfile(member, io.BytesIO(data))


def _save(folder):
    """The tests' base and a layer of 20,000 files, as `docker save` writes them."""
    digest, blobs = base_image()
    config = json.loads(blobs[digest.removeprefix("sha256:")].read_bytes())
    layers = [blobs[name.removeprefix("sha256:")] for name in config["rootfs"]["diff_ids"]]
    noise = os.urandom(90 << 20)
    with tarfile.open(layer := folder / "layer.tar", "w") as archive:
        for n in range(20_000):
            size = 80 << 20 if n % 1000 == 0 else 16_000
            _add(archive, f"opt/d{n % 200}/f{n}", noise[n * 100 : n * 100 + size])
    with layer.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    config["rootfs"]["diff_ids"].append(f"sha256:{sha256}")
    config.pop("history", None)
    with tarfile.open(saved := folder / "saved.tar", "w") as archive:
        names = [path.name for path in (*layers, layer)]
        listing = [{"Config": "config.json", "RepoTags": None, "Layers": names}]
        _add(archive, "manifest.json", json.dumps(listing).encode())
        _add(archive, "config.json", json.dumps(config).encode())
        for path in (*layers, layer):
            archive.add(path, path.name)
    layer.unlink()
    os.sync()
    return saved


def rows(options):
    lab = Lab(options.folder)
    saved, export = _save(lab.folder), lab.folder / "export.zip"
    floor = {"beside": "`sha256sum`", "theirs": timed(partial(run, "sha256sum", saved))}
    yield watched_row("2 GB image: `forge image add`", FORGE, "image", "add", saved, **floor)
    saved.unlink()
    newest = json.loads(run(FORGE, "image", "list", "--json"))["images"][0]["image_digest"]
    spec = lab.write(lab.frozen(execution={"run_argv": EMPTY, "image_digest": newest}))
    yield watched_row("2 GB image: the first `forge run`", FORGE, "run", spec, **floor)
    yield watched_row("2 GB image: the next", FORGE, "run", spec)
    mission = Mission.objects.latest("created_at").pk
    yield watched_row("2 GB image: `forge export`", FORGE, "export", mission, export, **floor)
    work = "2 GB image: `forge verify` of the export"
    yield watched_row(work, FORGE, "verify", export, **floor, target=2)

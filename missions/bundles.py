"""What goes into a mission's bundle, and into its export."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from django.conf import settings

from evidence import store
from evidence.blobs import CHUNK
from evidence.bundle import container, signing
from evidence.bundle import contents as names
from evidence.bundle.container import Container, Member
from evidence.bundle.contents import Contents, pretty, read_contents
from evidence.errors import BadInput, Conflict
from missions import reports
from missions.models import Mission, Paper

INSIDE_UP_TO = 32 << 20  # the source, and again the inputs together


def _stored(name: str, sha256: str, *, compressible: bool = False) -> Member:
    return Member(name, sha256, store.size(sha256), partial(store.open_blob, sha256), compressible)


def documents(mission: Mission, contents: Contents) -> list[Member]:
    texts = {
        names.SUBMITTED_SPEC: mission.submitted_spec,
        names.FROZEN_SPEC: mission.frozen_spec,
        names.RECORD: contents.record.model_dump_json(indent=1),
        names.RESULT: contents.result.model_dump_json(indent=1),
        names.PACKAGES: pretty([dict(sorted(each.items())) for each in contents.packages]),
        **reports.render(contents),
    }
    return [Member.of(name, text) for name, text in texts.items()]


def evidence(contents: Contents) -> list[Member]:
    return [_stored(name, sha256, compressible=True) for name, sha256 in contents.run_files.items()]


def _source(contents: Contents) -> Member:
    return _stored(names.SOURCE, contents.record.source.pack_sha256)


def _inputs(contents: Contents) -> list[Member]:
    return [_stored(f"inputs/{sha256}", sha256) for sha256 in set(contents.input_files.values())]


def small_source_and_inputs(contents: Contents) -> list[Member]:
    members = [source] if (source := _source(contents)).size <= INSIDE_UP_TO else []
    room = INSIDE_UP_TO
    for member in sorted(_inputs(contents), key=lambda member: (member.size, member.name)):
        if (room := room - member.size) >= 0:
            members.append(member)
    return members


def _image(contents: Contents) -> list[Member]:
    """Laid out as `docker save` does, so that the folder can be loaded without Forge."""
    config, *layers = contents.image_blobs
    listing = json.dumps([{"Config": config, "RepoTags": None, "Layers": layers}])
    blobs = [_stored(f"image/{sha256}", sha256) for sha256 in {config, *layers}]
    return [Member.of("image/manifest.json", listing), *blobs]


def _paper(contents: Contents) -> Member:
    paper = Paper.objects.filter(sha256=contents.spec.paper.sha256).first()
    if paper is None:
        raise BadInput("The paper is not registered here. Add it with `forge paper add FILE`.")
    return _stored("paper.pdf" if "pdf" in paper.extraction_profile else "paper.txt", paper.sha256)


def write(target: IO[bytes], contents: Contents, members: list[Member]) -> None:
    from evidence.bundle import crate  # slow to import, and only sealing needs it

    described = [*members, crate.describe(contents, members)]
    key = signing.private_key(settings.FORGE_HOME)
    container.write(target, described, contents.result.verdict, key)


def sealed_sha256(mission: Mission) -> str:
    if not mission.bundle_sha256:
        raise Conflict(f"The mission is {mission.status}, so it has no bundle.")
    return mission.bundle_sha256


@contextmanager
def opened(mission: Mission) -> Iterator[Container]:
    with store.open_seekable(sealed_sha256(mission)) as file:
        sealed = Container(file)
        sealed.check_members()
        yield sealed


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".forge-") as folder:
            with open(Path(folder, "part"), "wb") as file:
                yield file
            os.replace(file.name, path)
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def save(mission: Mission, path: Path) -> None:
    with store.open_blob(sealed_sha256(mission)) as source, replacing(path) as target:
        shutil.copyfileobj(source, target, CHUNK)


def export(mission: Mission, path: Path, *, with_paper: bool) -> None:
    with opened(mission) as sealed, replacing(path) as target:
        contents = read_contents(sealed)
        added = [_source(contents), *_inputs(contents), *_image(contents)]
        added += [_paper(contents)] if with_paper else []
        members = {member.name: member for member in (*sealed.members(), *added)}
        del members[names.CRATE]
        write(target, contents, list(members.values()))

"""Checks a frozen spec against what this installation holds, before a mission exists."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from evidence import documents, spec
from evidence.claims import Quote
from evidence.errors import BadInput
from evidence.frozen import parse_spec
from evidence.spec import Spec
from missions import files, quotes, sources
from missions.models import Image, Paper, Source
from missions.reach import Progress, Reach


@dataclass(frozen=True)
class Pinned:
    frozen_spec: str
    spec: Spec
    title: str
    source: Source
    image: Image
    quotes: dict[str, Quote | None]


@contextmanager
def naming(field: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        error.args = (f"{field}: {error}",)
        raise


def pin(document: Any, reach: Reach, progress: Progress) -> Pinned:
    parsed = parse_spec(document)
    paper = find_paper(parsed.paper)
    image = find_image(parsed.execution.image_digest)
    for index, item in enumerate(parsed.inputs):
        with naming(f"inputs[{index}]"):
            files.store_input(item.source, item.sha256, reach, progress)
    repository = parsed.repository
    with naming("repository (url_or_path, commit_sha)"):
        source = sources.obtain(
            repository.url_or_path,
            repository.commit_sha,
            reach,
            progress,
            repository.archive_sha256,
        ).source
    _check_working_directory(source, parsed.execution.working_directory)
    found = {}
    for index, claim in enumerate(parsed.claims):
        with naming(f"claims[{index}].paper_page ({claim.name})"):
            found[claim.name] = quotes.find_quote(paper, claim)
    if document["schema_version"] == 2:
        document = _with_defaults(parsed, paper, found)
    title = parsed.title or paper.name
    return Pinned(documents.dump_json(document), parsed, title, source, image, found)


def find_paper(named: spec.Paper) -> Paper:
    paper = Paper.objects.filter(sha256=named.sha256).first()
    fix = "Register the file with `forge paper add FILE`, and copy what it prints."
    if paper is None:
        raise BadInput(f"paper.sha256: no paper with this hash is registered. {fix}")
    if named.artifact_id not in (None, paper.artifact_id):
        raise BadInput(f"paper.artifact_id: the paper with this hash is {paper.artifact_id}. {fix}")
    return paper


def find_image(digest: str) -> Image:
    if image := Image.objects.defer("packages").filter(digest=digest).first():
        return image
    raise BadInput(
        "execution.image_digest: no such image is registered. Use `forge image add` or "
        "`forge image build`, and copy the digest it prints."
    )


def _check_working_directory(source: Source, folder: str) -> None:
    if folder == ".":
        return
    with sources.snapshot(source) as snapshot:
        if not any(f"{path}/".startswith(f"{folder}/") for path in snapshot.files):
            raise BadInput(f"execution.working_directory: the commit has no folder {folder!r}.")


def _with_defaults(parsed: Spec, paper: Paper, found: dict[str, Quote | None]) -> dict[str, Any]:
    document = parsed.model_dump(exclude_none=True)
    defaults = {"artifact_id": paper.artifact_id, "extraction_profile": paper.extraction_profile}
    document["paper"] = defaults | document["paper"]
    for claim in document["claims"]:
        claim.pop("paper_quote", None)
        if quote := found[claim["name"]]:
            claim["paper_quote"] = quote.model_dump()
        if claim["comparator"] != "rounds_to":
            claim.setdefault("tolerance", "0")
    return document

"""Makes a new mission from a bundle. The bundle is a stranger's, whoever signed it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evidence import store
from evidence.bundle.comparison import same_number
from evidence.bundle.contents import SOURCE, SUBMITTED_SPEC, Contents
from evidence.bundle.verification import Verification, opened, verify
from evidence.documents import storable
from evidence.errors import BadInput
from evidence.record import Original, Patch
from missions import files, papers, sources, submission
from missions.environments import images
from missions.models import Attempt, Image, InputFile, Mission, Paper, Source
from missions.pinning import Pinned, naming
from missions.quotes import find_quote
from missions.reach import Progress, Reach
from missions.repair.screening import AFTER_OTHER_NUMBER, screen


@dataclass(frozen=True)
class Supplied:
    """What the person offers for the parts that the bundle names by hash only."""

    repository: str | None
    inputs: list[str]
    fetch: bool  # whether the bundle's own paths and URLs may be opened


def submit(path: Path, trusted_keys: set[str], supplied: Supplied, progress: Progress) -> Attempt:
    with opened(path) as file:
        bundle_sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        bundle = verify(file, trusted_keys)
        if not bundle.trusted:
            progress(
                f"The signer {bundle.fingerprint[:16]} is not trusted; replaying all the same."
            )
        missing = _gather_inputs(bundle, supplied, progress)
        source = _source(bundle, supplied, progress)
        image = _image(bundle, progress)
        paper = _paper(bundle)
        repair = bundle.contents.record.deciding_repair
        if repair:
            _take(bundle, repair.patch.sha256)
        submitted = storable(bundle.container.read(SUBMITTED_SPEC).decode(errors="replace"))
    contents = bundle.contents
    record = contents.record
    if source is None and SOURCE not in bundle.container.manifest.members:
        missing.append(
            f"the source of commit {record.source.commit_sha}: pass --repository PATH_OR_URL, or "
            f"--fetch to open {contents.spec.repository.url_or_path}"
        )
    if image is None:
        missing.append(f"the image {record.image.digest}: register it with `forge image add`")
    if missing or source is None or image is None:
        raise BadInput(
            "This bundle is not a full export, and these parts are missing here:\n"
            + "".join(f"- {part}\n" for part in missing)
            + "Or ask its author for the file that `forge export` writes."
        )
    quotes = {
        claim.name: find_quote(paper, claim) if paper else record.quotes.get(claim.name)
        for claim in contents.spec.claims
    }
    original = Original(
        bundle_sha256=bundle_sha256,
        mission_id=record.mission_id,
        signer=bundle.fingerprint,
        signer_trusted=bundle.trusted,
        verdict=contents.result.verdict,
        values={claim.name: claim.value for claim in contents.result.claims},
        patch=repair and _screened_again(contents, source, repair.patch),
        quotes_unchecked=paper is None and any(quotes.values()),
    )
    title = storable(record.title)[:300]
    pinned = Pinned(contents.frozen_spec, contents.spec, title, source, image, quotes)
    return submission.submit(pinned, submitted, ring=False, replay_of=original.model_dump())


def _screened_again(contents: Contents, source: Source, patch: Patch) -> Patch:
    """The first signer's approval stands, but not their word on what the diff does."""
    other_number = AFTER_OTHER_NUMBER in patch.risks
    with sources.snapshot(source) as snapshot, naming("The bundle's patch"):
        diff = store.read_bytes(patch.sha256)
        found = screen(contents.spec, snapshot, diff, after_other_number=other_number)
        if found.candidate.commit_sha != patch.commit_sha:
            raise BadInput("It does not give the commit that the bundle ran.")
    return patch.model_copy(update={"risks": found.risks})


def _take(bundle: Verification, sha256: str) -> bool:
    if not store.keep(sha256) and bundle.container.holds(sha256):
        with bundle.container.open_blob(sha256) as blob:
            store.put_stream(blob)
    return store.exists(sha256)


def _gather_inputs(bundle: Verification, supplied: Supplied, progress: Progress) -> list[str]:
    for location in supplied.inputs:
        files.store_input(location, None, Reach.terminal(), progress)
    missing = []
    for item in bundle.contents.spec.inputs:
        if bundle.container.holds(item.sha256) and _take(bundle, item.sha256):
            InputFile.objects.get_or_create(sha256=item.sha256)
        try:
            source = item.source if supplied.fetch else None
            files.store_input(source, item.sha256, Reach.terminal(), progress)
        except BadInput as error:
            why = f" ({error})" if source else f", or --fetch to open {item.source}"
            missing.append(f"the input {item.path}, SHA-256 {item.sha256}: pass --input FILE{why}")
    for path, sha256 in bundle.contents.record.source.lfs_files.items():
        if not _take(bundle, sha256) and not (supplied.repository or supplied.fetch):
            missing.append(f"the Git LFS file {path}: pass --input FILE, or --repository CLONE")
    return missing


def _source(bundle: Verification, supplied: Supplied, progress: Progress) -> Source | None:
    named = bundle.contents.record.source
    if source := sources.stored(named.commit_sha):
        return source
    location = bundle.contents.spec.repository.url_or_path if supplied.fetch else None
    inside = SOURCE in bundle.container.manifest.members
    if inside and all(map(store.keep, named.lfs_files.values())):
        _take(bundle, named.pack_sha256)
        return sources.register(named.commit_sha, named.pack_sha256)
    if location := supplied.repository or location:
        return sources.obtain(location, named.commit_sha, Reach.terminal(), progress).source
    return None


def _image(bundle: Verification, progress: Progress) -> Image | None:
    digest = bundle.contents.record.image.digest
    image = Image.objects.filter(digest=digest).first()
    if not all(_take(bundle, sha256) for sha256 in bundle.contents.image_blobs):
        return None
    if image is None:
        progress("Registering the bundle's image")
    return image or images.register(
        digest, f"From mission {bundle.contents.record.mission_id[:36]}"
    )


def _paper(bundle: Verification) -> Paper | None:
    sha256 = bundle.contents.spec.paper.sha256
    paper = Paper.objects.filter(sha256=sha256).first()
    if paper or not (bundle.container.holds(sha256) and _take(bundle, sha256)):
        return paper
    size, name = store.size(sha256), f"From mission {bundle.contents.record.mission_id[:36]}"
    return papers.register(store.Blob(sha256, size), name) if size <= papers.MAX_BYTES else None


def comparison(mission: Mission) -> dict[str, Any]:
    original = Original.model_validate(mission.replay_of)
    claims = [
        {
            "name": claim["name"],
            "original": (before := original.values.get(claim["name"])),
            "replayed": claim["value"],
            "same": same_number(before, claim["value"]),
        }
        for claim in mission.claims
    ]
    same, same_verdict = sum(claim["same"] for claim in claims), original.verdict == mission.verdict
    verdicts = "so is the verdict" if same_verdict else f"the bundle said {original.verdict}"
    if same_verdict and same < len(claims):
        verdicts = "the verdict is the same"
    message = f"{same} of {len(claims)} numbers are the same as in the bundle; {verdicts}."
    return {"same_verdict": same_verdict, "claims": claims, "message": message}

"""All that `forge verify` does. It needs no database, no sandbox and no network."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

from evidence import gate
from evidence.bundle import signing
from evidence.bundle.container import Container
from evidence.bundle.contents import FROZEN_SPEC, RECORD, RESULT, SOURCE, Contents, read_contents
from evidence.bundle.errors import Altered
from evidence.errors import BadInput, Unavailable
from evidence.frozen import spec_sha256
from evidence.git_objects import BadPack, Snapshot, scan
from evidence.readers.patterns import TOO_SLOW
from evidence.record import Patch
from evidence.run_checks import Check

UNTRUSTED = 5


@dataclass(frozen=True)
class Verification:
    container: Container
    contents: Contents
    trusted: bool
    checks: list[Check]  # of the bundle itself; the gate's are in `contents.result`
    left_out: list[str]  # named by hash only

    @property
    def public_key(self) -> str:
        return self.container.manifest.public_key

    @property
    def fingerprint(self) -> str:
        return signing.fingerprint(self.public_key)

    @property
    def exit_status(self) -> int:
        return gate.EXIT_STATUS[self.contents.result.verdict] if self.trusted else UNTRUSTED

    @property
    def message(self) -> str:
        if self.trusted:
            return self.contents.message
        return (
            f"The bundle is intact, but its signer is not trusted. Its key's fingerprint is "
            f"{self.fingerprint}. Anyone can sign a bundle: get the signer's `forge key` by a "
            "route you trust and pass it as --trust KEY, or run it yourself with `forge replay`."
        )

    def as_json(self) -> dict[str, Any]:
        result, record = self.contents.result, self.contents.record
        return {
            "verdict": result.verdict if self.trusted else None,
            "claimed_verdict": result.verdict,
            "message": self.message,
            "checks": [check.model_dump() for check in (*self.checks, *result.checks)],
            "claims": [claim.model_dump() for claim in result.claims],
            "cautions": [caution.model_dump() for caution in record.cautions],
            "signer": {"fingerprint": self.fingerprint, "trusted": self.trusted},
            "left_out": self.left_out,
            "mission_id": record.mission_id,
            "spec_sha256": record.spec_sha256,
        }


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    try:
        if not path.is_file():
            raise BadInput(f"There is no file {path}.")
        file = path.open("rb")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        yield file


def verify(file: IO[bytes], trusted_keys: set[str]) -> Verification:
    """Raises Altered or BadInput unless the bundle is intact and its verdict follows from it."""
    container = Container(file)
    container.check_members()
    contents = read_contents(container)
    record, members = contents.record, container.manifest.members
    passed = {
        "signature": "The manifest's signature holds.",
        "members": f"All {len(members)} members match the manifest.",
    }

    pins = (contents.spec.repository.commit_sha, contents.spec.execution.image_digest)
    if (spec_sha256(contents.frozen_spec), pins) != (
        record.spec_sha256,
        (record.source.commit_sha, record.image.digest),
    ):
        raise Altered(f"{FROZEN_SPEC} is not the spec that {RECORD} was made from.")
    passed["spec"] = f"The spec has the recorded hash {record.spec_sha256}."

    for name, sha256 in contents.run_files.items():
        if members.get(name) != sha256:
            raise Altered(f"{name} is not the file that {RECORD} names.")

    left_out = []
    if SOURCE in members:
        _recompute_commit(container, contents)
        passed["commit"] = f"The source gives commit {record.source.commit_sha}."
        if repair := record.deciding_repair:
            passed["candidate"] = f"With the patch it gives commit {repair.patch.commit_sha}."
    else:
        left_out.append("source")
    if all(map(container.holds, contents.image_blobs)):
        _check_image(container, contents)
        passed["image"] = f"The image has the digest {record.image.digest}."
    else:
        left_out.append("image")
    left_out += [
        f"input {path}"
        for path, sha256 in contents.input_files.items()
        if not container.holds(sha256)
    ]

    again = gate.judge(contents.spec, record, container.open_blob)
    if _essence(again) != _essence(contents.result) or again.verdict != container.manifest.verdict:
        if any(
            TOO_SLOW in (claim.problem or "") for claim in again.claims + contents.result.claims
        ):
            raise Unavailable(
                "The bundle is intact, but its result could not be rechecked: a claim's pattern "
                "ran out of time on only one of the two machines."
            )
        raise Altered(
            f"{RESULT} does not follow from the evidence, which gives {again.verdict}: "
            f"{again.message}"
        )
    passed["gate"] = "Each number was read again from the raw outputs, with the same result."
    checks = [
        Check(name=f"bundle:{name}", passed=True, detail=text) for name, text in passed.items()
    ]
    trusted = container.manifest.public_key in trusted_keys
    return Verification(container, replace(contents, result=again), trusted, checks, left_out)


def _essence(result: gate.Judgement) -> object:
    """Wording may change between releases; these may not."""
    claims = [claim.model_dump(exclude={"condition", "problem"}) for claim in result.claims]
    return result.verdict, result.failure_code, claims, all(c.passed for c in result.checks)


def _recompute_commit(container: Container, contents: Contents) -> None:
    source = contents.record.source
    if container.manifest.members[SOURCE] != source.pack_sha256:
        raise Altered(f"{SOURCE} is not the file that {RECORD} names.")
    try:
        with container.open_seekable(source.pack_sha256) as pack:
            snapshot = scan(pack, source.commit_sha)
            lfs_files = snapshot.lfs_files
            if repair := contents.record.deciding_repair:
                _recompute_candidate(container, snapshot, repair.patch)
    except BadPack as error:
        raise Altered(f"{SOURCE} does not give commit {source.commit_sha}. {error}") from None
    if lfs_files != source.lfs_files:
        raise Altered(f"{RECORD} names other Git LFS content than the commit does.")


def _recompute_candidate(container: Container, snapshot: Snapshot, patch: Patch) -> None:
    from evidence.patches import applying, diffs

    with container.open_blob(patch.sha256) as blob, suppress(BadInput):
        if applying.apply(snapshot, blob.read(diffs.MAX_BYTES + 1)).commit_sha == patch.commit_sha:
            return
    raise Altered(f"The patch does not turn {SOURCE} into the commit that ran.")


def _check_image(container: Container, contents: Contents) -> None:
    config, *layers = contents.image_blobs
    try:
        with container.open_blob(config) as blob:
            listed = json.loads(blob.read(1 << 24))["rootfs"]["diff_ids"]
    except (ValueError, KeyError, TypeError):
        listed = None
    if listed != [f"sha256:{layer}" for layer in layers]:
        raise Altered(f"The image's config does not list the layers that {RECORD} names.")

"""What was seen while a mission ran. With the spec and the blobs it names, the gate's input."""

from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict

from evidence.claims import Quote
from evidence.fields import CommitSha, FilePath, ImageDigest, Sha256

Stop = Literal["timeout", "memory", "processes", "disk", "cancelled", "lost"]
Value = TypeVar("Value")
# PostgreSQL reorders a row's JSON keys, and a bundle's bytes must not depend on the database.
ByName = Annotated[dict[str, Value], AfterValidator(lambda named: dict(sorted(named.items())))]


class Recorded(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Cut(Recorded):
    head_bytes: int
    tail_bytes: int


class Log(Recorded):
    sha256: Sha256
    written_bytes: int
    cut: Cut | None


class Step(Recorded):
    exit_code: int | None
    stopped_by: Stop | None
    seconds: float
    stdout: Log
    stderr: Log

    @property
    def clean(self) -> bool:
        return self.exit_code == 0 and self.stopped_by is None


class File(Recorded):
    path: FilePath
    sha256: Sha256 | None
    size: int | None
    problem: Literal["missing", "link", "not_a_file", "input", "over_budget"] | None


class Mounted(Recorded):
    path: str
    sha256: Sha256


class Sandbox(Recorded):
    backend: str
    version: str
    enforced: ByName[str]
    platform: str
    emulated: bool
    cpu_model: str | None
    cpu_threads: int


class Run(Recorded):
    """One repeat, in a workspace of its own."""

    seed: str | None
    setup_argv: list[str]
    run_argv: list[str]
    working_directory: str
    env: ByName[str]
    commit_sha: str | None
    image_digest: str
    inputs: list[Mounted]
    limits: ByName[int | float]
    setup: Step | None
    run: Step | None
    stopped_by: Stop | None
    refused: str | None
    outputs: list[File]
    kept: list[File]
    changed_files: list[str]
    sandbox: Sandbox

    @property
    def steps(self) -> list[Step]:
        return [step for step in (self.setup, self.run) if step]

    @property
    def stop(self) -> Stop | None:
        return self.stopped_by or next((s.stopped_by for s in self.steps if s.stopped_by), None)

    @property
    def files(self) -> dict[str, str]:
        """Every log and file that was brought back: its name in a bundle, and its hash."""
        files = {}
        for prefix, step in (("setup-", self.setup), ("", self.run)):
            if step:
                files[f"{prefix}stdout.log"] = step.stdout.sha256
                files[f"{prefix}stderr.log"] = step.stderr.sha256
        written = (*self.kept, *self.outputs)
        return files | {f"outputs/{file.path}": file.sha256 for file in written if file.sha256}


class Halt(Recorded):
    """Why Forge ended the mission before the runs could speak for themselves."""

    code: Literal["WALL_TIME_EXCEEDED", "FORGE_FAULT"]
    message: str


class Caution(Recorded):
    claim: str | None
    kind: str
    message: str


class Image(Recorded):
    digest: ImageDigest
    layers: list[Sha256]
    platform: str


class Source(Recorded):
    commit_sha: CommitSha
    pack_sha256: Sha256
    lfs_files: ByName[Sha256]


class Patch(Recorded):
    """A diff that was offered, and the decision on it."""

    action_hash: Sha256  # of the bytes that were decided on
    sha256: Sha256  # of the bundle's copy, which leaves out any mail header and commit message
    commit_sha: CommitSha  # the pinned commit with this diff
    author: str
    risks: list[str]
    status: Literal["APPROVED", "REJECTED", "EXPIRED"]
    approver: str | None  # a pseudonym
    decided_at: str | None


class Repair(Recorded):
    patch: Patch
    runs: list[Run]


class Original(Recorded):
    """The bundle that a replay repeats, and what that bundle says."""

    bundle_sha256: Sha256
    mission_id: str
    signer: str
    signer_trusted: bool
    verdict: str
    values: ByName[str | None]
    patch: Patch | None = None
    quotes_unchecked: bool = False  # the paper was not at hand


class Record(Recorded):
    mission_id: str
    title: str
    forge_version: str
    spec_sha256: Sha256
    created_at: str
    finished_at: str
    source: Source
    image: Image
    runs: list[Run]  # of the pinned commit
    repairs: list[Repair] = []
    repair_ended: Literal["rejected", "expired"] | None = None
    halt: Halt | None = None
    quotes: ByName[Quote | None] = {}
    cautions: list[Caution] = []
    advice: str = ""
    replay_of: Original | None = None

    @property
    def deciding_repair(self) -> Repair | None:
        """None when the verdict is the baseline's."""
        last = self.repairs[-1] if self.repairs and not self.repair_ended else None
        return last if last and last.patch.status == "APPROVED" else None

    @property
    def deciding_runs(self) -> list[Run]:
        return self.deciding_repair.runs if self.deciding_repair else self.runs

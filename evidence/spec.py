"""ReproductionSpec v2, frozen: the model that all the code works with."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from evidence.claims import Claim
from evidence.fields import (
    Amount,
    CommitSha,
    FilePath,
    ImageDigest,
    Label,
    Location,
    NumberText,
    Sha256,
    Strict,
    Text,
    TreePath,
    Whole,
)

WEEK = 7 * 24 * 3600
MAX_REPEATS = 200
SEED = "{seed}"


def _refusing(word: str, reason: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if value == word:
            raise ValueError(f"`{word}` {reason}")
        return value

    return BeforeValidator(check)


Mode = Annotated[
    Literal["reproduce", "repair"], _refusing("ablation", "is reserved; use reproduce or repair")
]
SetupMode = Annotated[
    Literal["prebuilt"],
    _refusing("lockfile", "is not run: make the image with `forge image build`, and use prebuilt"),
]
NetworkPolicy = Annotated[
    Literal["offline"],
    _refusing("allowlisted", "is not offered: runs are offline, and data comes in as `inputs`"),
]
Argv = Annotated[list[Text], Field(max_length=64)]
NoDomains = Annotated[list[str], Field(max_length=0)]
ArtifactBytes = Annotated[Whole, Field(ge=1, le=1 << 30)]
LogBytes = Annotated[Whole, Field(ge=1, le=100 << 20)]
Dollars = Annotated[Amount, Field(ge=0, le=100)]


class Paper(Strict):
    artifact_id: Label | None = None
    sha256: Sha256
    extraction_profile: Label | None = None


class Repository(Strict):
    url_or_path: Location
    commit_sha: CommitSha
    archive_sha256: Sha256 | None = None  # set when the commit was made from an archive


class Resources(Strict):
    cpus: Annotated[Amount, Field(ge=0.1, le=1024)] = 2.0
    memory_mb: Annotated[Whole, Field(ge=16, le=1 << 24)] = 4096
    disk_mb: Annotated[Whole, Field(ge=1, le=1 << 24)] = 10240
    processes: Annotated[Whole, Field(ge=8, le=1 << 16)] = 512
    gpus: Annotated[Whole, Field(ge=0, le=64)] = 0


class Execution(Strict):
    image_digest: ImageDigest
    setup_mode: SetupMode = "prebuilt"
    setup_argv: Argv = []
    run_argv: Annotated[Argv, Field(min_length=1)]
    working_directory: TreePath = "."
    env: Annotated[dict[str, Text], Field(max_length=200)] = {}
    timeout_seconds: Annotated[Whole, Field(ge=1, le=WEEK)] = 3600
    resources: Resources = Field(default_factory=Resources)
    network_policy: NetworkPolicy = "offline"
    allowed_domains: NoDomains = []

    @field_validator("env")
    @classmethod
    def _plain_names(cls, env: dict[str, str]) -> dict[str, str]:
        for name in env:
            if not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
                raise ValueError(f"{name[:80]!r} is not a variable's name")
        return env


class Input(Strict):
    path: FilePath
    source: Location | None = None
    sha256: Sha256


class Repeats(Strict):
    seeds: Annotated[list[Label], Field(min_length=1, max_length=MAX_REPEATS)] | None = None
    count: Annotated[Whole, Field(ge=1, le=MAX_REPEATS)] | None = None
    aggregate: Literal["mean", "median", "min", "max"] = "mean"

    @model_validator(mode="after")
    def _seeds_or_count(self) -> Self:
        if (self.seeds is None) == (self.count is None):
            raise ValueError("give either `seeds` or `count`")
        if self.seeds and len(set(self.seeds)) < len(self.seeds):
            raise ValueError("a seed is repeated, which would count its value twice")
        return self


class ChangeBudget(Strict):
    allowed_paths: Annotated[list[TreePath], Field(max_length=20)] = []
    max_files: Annotated[Whole, Field(ge=0, le=3)] = 0
    max_changed_lines: Annotated[Whole, Field(ge=0, le=200)] = 0
    max_candidate_commits: Annotated[Whole, Field(ge=0, le=5)] = 0
    max_candidate_runs: Annotated[Whole, Field(ge=0, le=5)] = 0

    @property
    def rounds(self) -> int:
        return min(self.max_candidate_commits, self.max_candidate_runs)


class Budget(Strict):
    max_wall_time_seconds: Annotated[Whole, Field(ge=1, le=WEEK)] = WEEK
    max_cost_usd: Dollars = 1.0
    max_artifact_bytes: ArtifactBytes = 100 << 20
    max_log_bytes: LogBytes = 10 << 20


class RemovedClaim(Strict):
    name: Label
    expected_value: NumberText


@dataclass(frozen=True)
class Command:
    """What one repeat executes."""

    seed: str | None
    setup_argv: list[str]
    run_argv: list[str]
    env: dict[str, str]


class Spec(Strict):
    schema_version: Literal[2]
    title: Label = ""
    mode: Mode = "reproduce"
    paper: Paper
    repository: Repository
    execution: Execution
    inputs: Annotated[list[Input], Field(max_length=1000)] = []
    repeats: Repeats | None = None
    claims: Annotated[list[Claim], Field(min_length=1, max_length=1000)]
    removed_claims: Annotated[list[RemovedClaim], Field(max_length=1000)] = []
    change_budget: ChangeBudget = Field(default_factory=ChangeBudget)
    budget: Budget = Field(default_factory=Budget)

    @model_validator(mode="before")
    @classmethod
    def _repair_defaults(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("mode") == "repair":
            given = data.get("change_budget", {})
            if isinstance(given, dict):
                rounds = given.get("max_candidate_runs", given.get("max_candidate_commits", 1))
                defaults = dict.fromkeys(("max_candidate_commits", "max_candidate_runs"), rounds)
                defaults |= {"max_files": 3, "max_changed_lines": 200}
                return data | {"change_budget": defaults | given}
        return data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name, count in Counter(claim.name for claim in self.claims).items():
            if count > 1:
                raise ValueError(f"claims: the name {name!r} is used {count} times")
        if self.budget.max_wall_time_seconds < self.execution.timeout_seconds:
            raise ValueError(
                "budget.max_wall_time_seconds: must be at least execution.timeout_seconds "
                f"({self.execution.timeout_seconds})"
            )
        self._check_seeds()
        self._check_paths()
        for name, value in self.change_budget:
            if bool(value) != (self.mode == "repair"):
                state = "set" if self.mode == "repair" else "empty or 0"
                raise ValueError(f"change_budget.{name}: must be {state} in mode {self.mode}")
        return self

    def _check_seeds(self) -> None:
        run = self.execution
        seeded = [t for t in (*run.setup_argv, *run.run_argv, *run.env.values()) if SEED in t]
        # Inside a line of code, the braces may be the program's own.
        bare = any(re.fullmatch(r"[\w=./-]*\{seed\}[\w./-]*", text) for text in seeded)
        if bare and not (self.repeats and self.repeats.seeds):
            raise ValueError("repeats.seeds: the command has a {seed}, and no seeds are given")
        if self.repeats and self.repeats.seeds and not seeded:
            raise ValueError(
                "repeats.seeds: no {seed} stands in run_argv or env, so every repeat would be "
                "the same. Add it, or use `count`"
            )

    def _check_paths(self) -> None:
        inputs = Counter(item.path for item in self.inputs)
        for path in (*inputs, *self.outputs):
            clash = next((str(p) for p in PurePosixPath(path).parents if str(p) in inputs), None)
            if clash or inputs[path] > (path not in self.outputs):
                raise ValueError(
                    f"inputs: {clash or path!r} is also another input's or an output's path. "
                    "A number counts only if the command produced it"
                )

    def input_files(self, lfs_files: dict[str, str]) -> dict[str, str]:
        """Path in the workspace -> hash, of all that is laid over the commit."""
        return lfs_files | {item.path: item.sha256 for item in self.inputs}

    @property
    def outputs(self) -> list[str]:
        return sorted({claim.read.file for claim in self.claims if claim.read.file})

    @property
    def commands(self) -> list[Command]:
        run, repeats = self.execution, self.repeats
        if not (repeats and repeats.seeds):
            count = repeats.count or 1 if repeats else 1
            return [Command(None, run.setup_argv, run.run_argv, run.env)] * count
        return [
            Command(
                seed,
                [text.replace(SEED, seed) for text in run.setup_argv],
                [text.replace(SEED, seed) for text in run.run_argv],
                {name: text.replace(SEED, seed) for name, text in run.env.items()},
            )
            for seed in repeats.seeds
        ]

"""ReproductionSpec v1: one JSON metric, every field required."""

from typing import Annotated, Any, Literal

from pydantic import Field, WithJsonSchema, field_validator

from evidence import numbers, spec
from evidence.fields import (
    CommitSha,
    FilePath,
    ImageDigest,
    Label,
    Location,
    NumberText,
    Pointer,
    Sha256,
    Strict,
    TreePath,
    Whole,
)

JsonNumber = Annotated[NumberText, WithJsonSchema({"type": "number"})]


class PaperV1(Strict):
    artifact_id: Label
    sha256: Sha256
    extraction_profile: Label


class RepositoryV1(Strict):
    url_or_path: Location
    commit_sha: CommitSha


class ExecutionV1(Strict):
    image_digest: ImageDigest
    setup_mode: spec.SetupMode
    setup_argv: spec.Argv
    run_argv: Annotated[spec.Argv, Field(min_length=1)]
    working_directory: TreePath
    timeout_seconds: Annotated[Whole, Field(ge=1, le=3600)]
    network_policy: spec.NetworkPolicy
    allowed_domains: spec.NoDomains


class MetricV1(Strict):
    artifact_path: FilePath
    format: Literal["json"]
    json_pointer: Pointer
    comparator: Literal["equals", "gte", "lte"]
    expected_value: JsonNumber
    tolerance: JsonNumber
    unit: Label

    @field_validator("tolerance")
    @classmethod
    def _not_negative(cls, text: str) -> str:
        if numbers.parse(text) < 0:
            raise ValueError("must not be negative")
        return text


class ChangeBudgetV1(Strict):
    allowed_paths: Annotated[list[TreePath], Field(max_length=20)]
    max_files: Annotated[Whole, Field(ge=0, le=3)]
    max_changed_lines: Annotated[Whole, Field(ge=0, le=200)]
    max_candidate_commits: Annotated[Whole, Field(ge=0, le=1)]
    max_candidate_runs: Annotated[Whole, Field(ge=0, le=1)]


class BudgetV1(Strict):
    max_wall_time_seconds: Annotated[Whole, Field(ge=1, le=14400)]
    max_cost_usd: spec.Dollars
    max_artifact_bytes: spec.ArtifactBytes
    max_log_bytes: spec.LogBytes


class SpecV1(Strict):
    schema_version: Literal[1]
    mode: spec.Mode
    paper: PaperV1
    repository: RepositoryV1
    execution: ExecutionV1
    metric: MetricV1
    change_budget: ChangeBudgetV1
    budget: BudgetV1

    def as_v2(self) -> dict[str, Any]:
        metric = self.metric
        claim = metric.model_dump(include={"comparator", "expected_value", "tolerance", "unit"})
        claim["name"] = metric.json_pointer.strip("/") or "metric"
        claim["read"] = {"file": metric.artifact_path, "json_pointer": metric.json_pointer}
        return self.model_dump(exclude={"metric"}) | {"schema_version": 2, "claims": [claim]}

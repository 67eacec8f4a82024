"""ResearchProposal v1 and VerifiedResult v1: the two documents that cross between the products."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from evidence.fields import CommitSha, ImageDigest, Sha256, Strict

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"\S")]
Prose = Annotated[str, Field(max_length=20_000)]
Statement = Annotated[Prose, Field(pattern=r"\S")]
Hint = Prose | None
Hints = Annotated[list[Prose], Field(max_length=1000)]


def _only_unverified(status: Any) -> Any:
    if status != "UNVERIFIED":
        raise ValueError("a proposal is always UNVERIFIED. Only a mission can verify a result")
    return status


class PaperRef(Strict):
    paper_id: Prose
    title: Prose
    url: Hint


class RepositoryCandidate(Strict):
    url: Hint = ""
    commit_sha: Hint = ""


class Objective(Strict):
    description: Hint = ""
    metric_name: Hint = ""


class SuggestedExecution(Strict):
    run_argv: Hints = []
    metric_artifact_path: Hint = ""
    metric_json_pointer: Hint = ""


class ResearchProposal(Strict):
    """Suggestions only. No value passes from it into a spec unless a person states it."""

    schema_version: Literal[1]
    proposal_id: Name
    studio_run_id: Name
    research_question: Statement
    hypothesis: Statement
    paper_refs: Annotated[list[PaperRef], Field(max_length=1000)]
    repository_candidate: RepositoryCandidate
    objective: Objective
    suggested_execution: SuggestedExecution
    allowed_change_paths: Hints
    evidence_refs: Hints
    missing_fields: Hints
    status: Annotated[Literal["UNVERIFIED"], BeforeValidator(_only_unverified)]


class VerifiedClaim(Strict):
    name: str
    expected_value: str
    value: float
    passed: bool


class Metric(Strict):
    """The first claim, and what produced it."""

    value: float
    expected_value: float
    comparator: Literal["rounds_to", "equals", "gte", "lte"]
    tolerance: float
    unit: str
    json_pointer: str | None
    artifact_sha256: Sha256
    commit_sha: CommitSha
    environment_digest: ImageDigest
    dataset_sha256: Sha256 | None
    claims: list[VerifiedClaim]
    verdict: Literal["VERIFIED", "VERIFIED_WITH_PATCH"]
    patch_sha256: Sha256 | None


class VerifiedResult(Strict):
    """Facts from a sealed bundle. Whatever displays it shows `metric.verdict`."""

    schema_version: Literal[1]
    proposal_id: Name
    mission_id: str
    spec_sha256: Sha256
    metric: Metric
    bundle_sha256: Sha256
    completed_at: Annotated[str, Field(json_schema_extra={"format": "date-time"})]
    status: Literal["VERIFIED"]

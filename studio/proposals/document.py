"""A finished run's ResearchProposal, put together by code from its log."""

from uuid import UUID, uuid5

from evidence.errors import Conflict
from studio.log.proposing import Paper
from studio.log.state import RunState
from studio.proposals import contracts
from studio.proposals.contracts import ResearchProposal

# No model may so much as suggest these.
_LEFT_TO_A_PERSON = [
    "paper.artifact_id",
    "paper.sha256",
    "repository.commit_sha",
    "execution.image_digest",
    "execution.timeout_seconds",
    "metric.comparator",
    "metric.expected_value",
    "metric.tolerance",
    "budget.max_wall_time_seconds",
    "budget.max_cost_usd",
    "budget.max_artifact_bytes",
    "budget.max_log_bytes",
]


def has_proposal(state: RunState) -> bool:
    return bool(state.proposing.rounds) and state.status in ("SUCCEEDED", "DEGRADED")


def proposal_of(run_id: UUID, state: RunState) -> ResearchProposal:
    if not has_proposal(state):
        raise Conflict(f"This {state.created.team.name} run is {state.status}, with no proposal.")
    written = state.proposing.rounds[-1].proposal
    sentences = state.drafts[-1].sentences if state.drafts else []
    quotes = [state.quotes[name] for sentence in sentences for name in sentence.quotes]
    cited = {quote.source for quote in quotes}
    papers = sorted(
        (paper for paper in state.proposing.papers if not paper.retracted),
        key=lambda paper: (written.repository not in paper.code_urls, paper.source not in cited),
    )
    hints = {
        "repository.url_or_path": written.repository,
        "execution.run_argv": written.run_argv,
        "metric.artifact_path": written.metric_artifact_path,
        "metric.json_pointer": written.metric_json_pointer,
    }
    places = (f"sha256:{state.sources[q.source].sha256}#char={q.start},{q.end}" for q in quotes)
    return ResearchProposal(
        schema_version=1,
        proposal_id=str(uuid5(run_id, "proposal")),
        studio_run_id=str(run_id),
        research_question=state.created.question,
        hypothesis=written.hypothesis,
        paper_refs=[_reference(paper) for paper in papers],
        repository_candidate=contracts.RepositoryCandidate(url=written.repository),
        objective=contracts.Objective(
            description=written.objective, metric_name=written.plan.metric
        ),
        suggested_execution=contracts.SuggestedExecution(
            run_argv=written.run_argv,
            metric_artifact_path=written.metric_artifact_path,
            metric_json_pointer=written.metric_json_pointer,
        ),
        allowed_change_paths=written.allowed_change_paths,
        evidence_refs=list(dict.fromkeys(places)),
        missing_fields=[*(path for path, hint in hints.items() if not hint), *_LEFT_TO_A_PERSON],
        status="UNVERIFIED",
    )


def _reference(paper: Paper) -> contracts.PaperRef:
    name = (paper.arxiv_id and f"arXiv:{paper.arxiv_id}") or (paper.doi and f"doi:{paper.doi}")
    return contracts.PaperRef(paper_id=name or paper.url, title=paper.title, url=paper.url)

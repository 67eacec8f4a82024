"""A mission as the API and `--json` give it."""

from typing import Any

from django.db.models import QuerySet

from evidence.gate import EXIT_STATUS, ClaimResult
from missions.models import Approval, Attempt, Mission, Status


def with_details() -> QuerySet[Mission]:
    return Mission.objects.defer("submitted_spec", "frozen_spec").prefetch_related(
        "tasks__attempts", "approvals__decided_by_account"
    )


def claim_results(mission: Mission) -> list[ClaimResult]:
    return [ClaimResult.model_validate(claim) for claim in mission.claims]


def exit_status(mission: Mission) -> int:
    return 6 if mission.status == Status.WAITING_APPROVAL else EXIT_STATUS.get(mission.verdict, 3)


def creation(attempt: Attempt) -> dict[str, Any]:
    mission = attempt.task.mission
    return {
        "mission_id": str(mission.pk),
        "task_id": str(attempt.task_id),
        "attempt_id": str(attempt.pk),
        "status": mission.status,
        "spec_sha256": mission.spec_sha256,
    }


def as_json(mission: Mission) -> dict[str, Any]:
    return {
        "mission_id": str(mission.pk),
        "title": mission.title,
        "status": mission.status,
        "verdict": mission.verdict or None,
        "failure_code": mission.failure_code or None,
        "fault": mission.fault or None,
        "message": mission.message,
        "spec_sha256": mission.spec_sha256,
        "bundle_sha256": mission.bundle_sha256 or None,
        "proposal_id": mission.proposal_id or None,
        "replay_of": mission.replay_of,
        "created_at": mission.created_at.isoformat(),
        "finished_at": mission.finished_at and mission.finished_at.isoformat(),
        "claims": [_claim(mission, claim) for claim in mission.claims],
        "checks": mission.checks,
        "cautions": mission.cautions,
        "tasks": [
            {
                "task_id": str(task.pk),
                "task_type": task.task_type,
                "status": task.status,
                "attempts": [_attempt(attempt) for attempt in task.attempts.all()],
            }
            for task in mission.tasks.all()
        ],
        "cost_usd": None if mission.cost_is_bound else mission.cost_usd,
        "approvals": [approval_json(approval) for approval in mission.approvals.all()],
    }


def approval_json(approval: Approval) -> dict[str, Any]:
    account = approval.decided_by_account
    return {
        "approval_id": str(approval.pk),
        "task_id": str(approval.task_id),
        "attempt_id": str(approval.attempt_id),
        "action_hash": approval.action_hash,
        "risk_level": approval.risk_level,
        "risks": approval.risks,
        "scope": approval.scope,
        "reason": approval.reason,
        "author": approval.author,
        "status": approval.status,
        "requested_at": approval.requested_at.isoformat(),
        "expires_at": approval.expires_at.isoformat(),
        "decided_by": approval.decided_by or None,
        "decided_by_account": account and account.username,
        "comment": approval.comment,
    }


def _number(text: str | None) -> float | None:
    return None if text is None else float(text)


def _claim(mission: Mission, claim: dict[str, Any]) -> dict[str, Any]:
    return claim | {
        "value": _number(claim["value"]),
        "value_text": claim["value"],
        "difference": _number(claim["difference"]),
        "values": [_number(value) for value in claim["values"]],
        "passed": claim["passed"] if mission.verdict else None,
        "paper_quote": mission.quotes.get(claim["name"]),
    }


def _attempt(attempt: Attempt) -> dict[str, Any]:
    return {
        "attempt_id": str(attempt.pk),
        "task_id": str(attempt.task_id),
        "status": attempt.status,
        "lease_epoch": attempt.lease_epoch,
        "failure_code": attempt.failure_code or None,
        "detail": attempt.detail,
    }

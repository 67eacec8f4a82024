"""A diff is offered, and a person decides on those exact bytes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils import timezone

from evidence import store
from evidence.errors import Conflict
from missions import lifecycle, sources
from missions.models import Approval, Attempt, Mission, Status
from missions.repair import deciding, rounds
from missions.repair.screening import Screened, screen

if TYPE_CHECKING:
    from django.contrib.auth.models import User


@dataclass(frozen=True)
class Offer:
    patch_sha256: str
    screened: Screened
    reason: str
    author: str


def screened(mission: Mission, patch: bytes, reason: str, author: str) -> Offer:
    with sources.snapshot(mission.source) as snapshot:
        clean = rounds.last_run_was_clean(mission)
        found = screen(mission.spec, snapshot, patch, after_other_number=clean)
    return Offer(store.put_bytes(patch).sha256, found, reason[:2000], author)


def request(mission: Mission, offer: Offer, user: "User | None" = None) -> Approval:
    """Inside a transaction that holds the mission's lock. It replaces an undecided offer."""
    rounds.expire_pending(mission)
    rounds.wait(mission, "A diff waits for approval.")
    assert mission.waits_until
    approval = Approval(
        mission=mission,
        task=rounds.current_task(mission),
        attempt=Attempt.objects.filter(task__mission=mission).latest("created_at"),
        action_hash=offer.patch_sha256,
        candidate_commit_sha=offer.screened.candidate.commit_sha,
        scope=offer.screened.scope,
        risks=offer.screened.risks,
        reason=offer.reason,
        author=offer.author,
        offered_by=user,
        expires_at=mission.waits_until,
    )
    rounds.set_approval(approval, Approval.Status.PENDING)
    return approval


def _check_waiting(mission: Mission, status: str) -> None:
    if mission.spec.mode != "repair":
        raise Conflict("This mission takes no diff. Submit its spec with `mode: repair`.")
    if status != Status.WAITING_APPROVAL:
        raise Conflict(f"The mission is {status}; it takes a diff only while it waits for one.")


def offer(mission: Mission, patch: bytes, reason: str, user: "User", *, ring: bool) -> Approval:
    rounds.expire_overdue(ring=ring, pk=mission.pk)
    mission.refresh_from_db()
    _check_waiting(mission, mission.status)
    task = rounds.current_task(mission)
    offered = screened(mission, patch, reason, "person")
    with transaction.atomic():
        _check_waiting(mission, lifecycle.locked_status(mission.pk))
        if rounds.current_task(mission) != task:
            raise Conflict("Another diff has run meanwhile. Look at its outcome first.")
        same = mission.approvals.filter(
            status=Approval.Status.PENDING, action_hash=offered.patch_sha256
        )
        return same.first() or request(mission, offered, user)


def decide(
    approval: Approval,
    user: "User",
    *,
    approved: bool,
    decided_by: str,
    ring: bool,
    action_hash: str | None = None,
    comment: str = "",
) -> Attempt | None:
    """The attempt that will run the candidate, if the diff was approved."""
    deciding.check(approval, user, approved=approved)
    mission = approval.mission
    rounds.expire_overdue(ring=ring, pk=mission.pk)
    with transaction.atomic():
        lifecycle.locked_status(mission.pk)
        approval.refresh_from_db()
        if approval.status != Approval.Status.PENDING:
            raise Conflict(f"The approval is {approval.status} already.")
        if action_hash is not None and action_hash.lower() != approval.action_hash:
            raise Conflict(f"The diff's hash is {approval.action_hash}, not the one you approved.")
        approval.decided_by = deciding.recorded_name(user, decided_by)
        approval.decided_by_account = user
        approval.decided_at, approval.comment = timezone.now(), comment
        if not approved:
            rounds.set_approval(approval, Approval.Status.REJECTED)
            rounds.close(mission, "rejected", ring=ring)
            return None
        rounds.set_approval(approval, Approval.Status.APPROVED)
        lifecycle.set_status(mission, Status.READY, message="", waits_until=None)
        return lifecycle.add_attempt(approval.task, Attempt.Purpose.RUN, ring=ring)

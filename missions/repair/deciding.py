"""Who may decide on a diff, and under what name."""

import re
from typing import TYPE_CHECKING

from django.conf import settings
from django.contrib.auth import get_user_model

from evidence.errors import Forbidden
from evidence.owner import OWNER
from missions.models import Approval

if TYPE_CHECKING:
    from django.contrib.auth.models import User

DECIDE = "missions.decide_approval"


def barred_as_author(approval: Approval, user: "User") -> bool:
    """It goes by account and by the diff's bytes: another token or offer changes nothing."""
    if settings.FORGE_ALLOW_SELF_APPROVAL:
        return False
    offers = approval.mission.approvals.filter(action_hash=approval.action_hash)
    # The engine writes from what the submitter gave it. A mission without one is `forge run`'s.
    authors = offers.values_list("offered_by__username", "mission__created_by__username")
    return any(user.username == (person or submitter or OWNER) for person, submitter in authors)


def check(approval: Approval, user: "User", *, approved: bool) -> None:
    if not user.has_perm(DECIDE):
        raise Forbidden("This account may not decide approvals.")
    if approved and barred_as_author(approval, user):
        raise Forbidden(
            "Another approver must approve this diff: you offered it, or the engine wrote it for "
            "your mission, and FORGE_ALLOW_SELF_APPROVAL is off. You may still reject it."
        )


def recorded_name(user: "User", claimed: str) -> str:
    """The account's name leads. Only the owner may give another, and never an account's."""
    claimed = " ".join(claimed.split())
    if claimed.lower() in ("", user.username):
        return user.username
    if user.username == OWNER:
        words = re.findall(r"[\w@.+-]+", claimed.lower())
        if not get_user_model().objects.filter(username__in=words).exclude(pk=user.pk).exists():
            return claimed
    return f"{user.username} ({claimed[: 197 - len(user.username)]})"

"""What role an account has, and what that lets it and its tokens do."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import User
from django.db import transaction

from forge_site.access.models import Membership, Role, Token
from missions.repair.deciding import DECIDE

SCOPES = [Role.VIEWER, Role.RESEARCHER, Role.APPROVER]  # no API call manages accounts


def role_of(user: Any) -> Role:
    if user.is_superuser:
        return Role.ADMINISTRATOR
    membership = getattr(user, "membership", None)
    return Role(membership.role) if membership else Role.VIEWER


@transaction.atomic
def set_role(user: User, role: Role) -> None:
    user.membership = Membership(user=user, role=role)
    user.membership.save()
    # Django's admin, which is the desk, goes by these two.
    user.is_staff, user.is_superuser = role.covers(Role.APPROVER), role == Role.ADMINISTRATOR
    user.save(update_fields=["is_staff", "is_superuser"])


def scopes_for(user: User) -> list[Role]:
    return [scope for scope in SCOPES if role_of(user).covers(scope)]


def power_of(token: Token) -> Role:
    """Its scope, or its holder's present role if that is less."""
    return min(Role(token.scope), role_of(token.user), key=lambda role: role.rank)


class RoleBackend(ModelBackend):
    """Permissions come from the role alone."""

    def get_user(self, user_id: int) -> User | None:
        return User.objects.select_related("membership").filter(pk=user_id, is_active=True).first()

    def get_all_permissions(self, user_obj: Any, obj: object = None) -> set[str]:
        return {DECIDE} if role_of(user_obj).covers(Role.APPROVER) else set()

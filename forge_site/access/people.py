"""Adding and changing accounts, for the desk and `forge user` alike. None is ever deleted."""

import re
import unicodedata

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from evidence.errors import BadInput, Conflict, Forbidden
from evidence.owner import OWNER, owner
from forge_site import accounts
from forge_site.access import roles
from forge_site.access.models import Role, Token
from studio.schedules.models import Schedule

# Plain letters only, so that no name can be made to look like another.
_NAME = re.compile(r"[a-z0-9][a-z0-9@.+_-]{0,149}")


def normal(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().lower()


def find(name: str) -> User:
    if (name := normal(name)) == OWNER:
        return owner()
    if _NAME.fullmatch(name) and (user := User.objects.filter(username=name).first()):
        return user
    raise BadInput(f"There is no account {name[:150]!a}. `forge user list` shows them.")


def add(name: str, role: Role) -> User:
    """It has no password until its holder opens `password_link`."""
    if not _NAME.fullmatch(name := normal(name)):
        raise BadInput(_("Start a name with a-z or 0-9. It may also hold @ . + _ and -, no space."))
    owner()  # so that nobody else takes that name
    try:
        with transaction.atomic():
            user = User.objects.create_user(name)
            roles.set_role(user, role)
    except IntegrityError:
        raise Conflict(_("There is an account “%s” already.") % name) from None
    return user


def _spare_the_owner(user: User) -> None:
    if user.username == OWNER:
        raise Forbidden(_("The owner's account cannot be changed. It signs in by a link."))


def change_role(user: User, role: Role) -> None:
    _spare_the_owner(user)
    roles.set_role(user, role)


@transaction.atomic
def disable(user: User) -> None:
    """Nothing that it held works again, even if it is enabled later."""
    _spare_the_owner(user)
    user.is_active = False
    user.set_unusable_password()  # which also ends its sessions
    user.save(update_fields=["is_active", "password"])
    user.token_set.all().delete()
    Schedule.objects.filter(created_by=user).update(next_at=None)


def enable(user: User) -> None:
    _spare_the_owner(user)
    user.is_active = True
    user.save(update_fields=["is_active"])


@transaction.atomic
def password_link(user: User) -> str:
    """It replaces any earlier one."""
    _spare_the_owner(user)
    user.token_set.filter(kind=Token.Kind.PASSWORD).delete()
    return accounts.link_for(f"password/{accounts.issue(user, Token.Kind.PASSWORD)}")


def invited(user: User) -> bool:
    return user.username != OWNER and not user.has_usable_password()

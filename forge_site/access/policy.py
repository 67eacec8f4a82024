"""The least role that each address takes. Pages, the API and the upload guard all ask here.

Reading takes a viewer and anything else a researcher, unless the URL's name is listed below.
"""

from django.urls import Resolver404, ResolverMatch, resolve
from django.utils.translation import gettext as _

from evidence.errors import Forbidden
from forge_site.access.models import Role

READING = ("GET", "HEAD", "OPTIONS")

# They change nothing but the caller's own account.
OPEN_TO_VIEWERS = {"sign-out", "language", "account", "change-password", "revoke-token", "verify"}
# Of no use to somebody who may not send them, so a viewer is not shown them either.
FORMS = {
    *("new", "new-spec", "new-progress", "new-claims", "new-pins"),
    *("mission-repair", "mission-patch"),
    *("studio-new", "studio-fork", "studio-handoff", "studio-resolving", "studio-confirm"),
    *("studio-builder", "studio-agent", "studio-designer", "studio-team", "studio-dry-design"),
    *("schedule-question", "schedule-mission", "schedule-edit"),
}
DECISIONS = {"api-decide"}
_ACCOUNTS = ("admin:auth_", "admin:forge_site_token_")


def needed(match: ResolverMatch, method: str) -> Role:
    name = match.view_name
    if name.startswith(_ACCOUNTS):
        return Role.ADMINISTRATOR
    if match.app_name == "admin" or name in DECISIONS:
        return Role.APPROVER
    if name in OPEN_TO_VIEWERS or (method in READING and name not in FORMS):
        return Role.VIEWER
    return Role.RESEARCHER


def allows(role: Role, path: str, method: str) -> bool:
    try:
        return role.covers(needed(resolve(path), method))
    except Resolver404:
        return True


def check(role: Role, match: ResolverMatch, method: str) -> None:
    if not role.covers(least := needed(match, method)):
        roles = {"needed": least.label, "held": role.label}
        raise Forbidden(_("That takes the role %(needed)s. Yours here is %(held)s.") % roles)

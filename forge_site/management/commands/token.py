from datetime import datetime
from typing import Any

from django.core.management.base import CommandParser

from evidence import terminal
from evidence.command import ForgeCommand
from evidence.errors import BadInput
from evidence.owner import OWNER
from forge_site import accounts
from forge_site.access import people, roles
from forge_site.access.models import Role, Token

_LINE = "{token_id:>4}  {user:12}  {scope:10}  {last_used_at!s:25}  {expires_at!s:25}  {name}"
_HEADING = _LINE.format(
    token_id="ID",
    user="ACCOUNT",
    scope="SCOPE",
    last_used_at="LAST USED",
    expires_at="EXPIRES",
    name="NAME",
)


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="seconds") if moment else None


def _document(token: Token) -> dict[str, Any]:
    return {
        "token_id": token.pk,
        "name": token.name,
        "user": token.user.username,
        "scope": roles.power_of(token).value,
        "last_used_at": _time(token.last_used_at),
        "expires_at": _time(token.expires_at),
    }


def _line(document: dict[str, Any]) -> str:
    return _LINE.format(**{k: "never" if v is None else v for k, v in document.items()})


class Command(ForgeCommand):
    help = "Print a new Bearer token for the owner. It is shown only this once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--name", default="", help="what it is for")
        parser.add_argument("--user", help="for this account instead")
        parser.add_argument(
            "--scope",
            type=str.lower,
            choices=[scope.value for scope in roles.SCOPES],
            help="default: all that the account may do now",
        )
        parser.add_argument("--days", type=int, help="until it expires; default: never")
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--list", action="store_true", help="show the tokens instead")
        instead.add_argument("--revoke", type=int, metavar="ID", help="revoke one instead")

    def handle(self, *, user: str | None, revoke: int | None, **options: Any) -> None:
        holder = people.find(OWNER if user is None else user)
        tokens = Token.objects.filter(kind=Token.Kind.API).select_related("user__membership")
        tokens = tokens.filter(user=holder) if user else tokens
        if options["list"]:
            found = [_document(token) for token in tokens.order_by("pk")]
            self.answer(
                {"tokens": found}, terminal.inert("\n".join([_HEADING, *map(_line, found)]))
            )
        elif revoke is not None:
            if not tokens.filter(pk=revoke).delete()[0]:
                raise BadInput(f"There is no token {revoke}. `forge token --list` shows them.")
            self.answer({"revoked": revoke}, f"Token {revoke} is revoked.")
        else:
            scope = Role(options["scope"]) if options["scope"] else None
            token = accounts.issue(
                holder, Token.Kind.API, options["name"][:100], scope, options["days"]
            )
            self.answer({"token": token}, token)

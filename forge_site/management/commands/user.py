from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser
from django.db import transaction

from evidence.command import ForgeCommand
from evidence.owner import owner
from forge_site import accounts
from forge_site.access import people, roles
from forge_site.access.models import Role, Token

_ACTIONS = {
    "add": "add an account, and print the link that sets its password",
    "list": "show the accounts",
    "role": "change an account's role",
    "link": "print a new link that sets an account's password",
    "disable": "end an account's sessions, and void its password and tokens",
    "enable": "let a disabled account in again, by a new link",
}


def _document(user: User) -> dict[str, Any]:
    state = "invited" if people.invited(user) else "active"
    return {
        "name": user.username,
        "role": roles.role_of(user).value,
        "state": state if user.is_active else "disabled",
        "last_sign_in": user.last_login and user.last_login.isoformat(timespec="seconds"),
    }


class Command(ForgeCommand):
    help = "Add, list or change accounts."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        roles_by_name: dict[str, Any] = {"type": str.lower, "choices": Role.values}
        for name, about in _ACTIONS.items():
            action = actions.add_parser(name, help=about, description=about)
            self.add_json_option(action)
            if name != "list":
                action.add_argument("name", metavar="NAME")
            if name == "add":
                action.add_argument(
                    "--role", default="viewer", help="default: viewer", **roles_by_name
                )
            if name == "role":
                action.add_argument("role", **roles_by_name)

    def handle(self, *, action: str, **options: Any) -> None:
        if action == "list":
            return self._list()
        with transaction.atomic():
            if action == "add":
                user = people.add(options["name"], Role(options["role"]))
            else:
                user = people.find(options["name"])
            if action == "role":
                people.change_role(user, Role(options["role"]))
            elif action == "disable":
                people.disable(user)
            elif action == "enable":
                people.enable(user)
            link = None if action in ("role", "disable") else people.password_link(user)
        document = _document(user)
        text = "{name}: {role}, {state}".format(**document)
        if link:
            days = accounts.LIFETIMES[Token.Kind.PASSWORD].days
            text += f"\nThis link sets the password. It works once, within {days} days:\n{link}"
        return self.answer(document | {"url": link}, text)

    def _list(self) -> None:
        owner()
        users = [
            _document(user) for user in User.objects.select_related("membership").order_by("pk")
        ]
        width = max(len(user["name"]) for user in users)
        lines = ["{name:{width}}  {role:13}  {state}".format(width=width, **user) for user in users]
        self.answer({"users": users}, "\n".join(lines))

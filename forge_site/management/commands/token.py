from typing import Any

from django.core.management.base import CommandParser

from evidence.command import ForgeCommand
from evidence.owner import owner
from forge_site import accounts
from forge_site.models import Token


class Command(ForgeCommand):
    help = "Print a new Bearer token for the owner. It is shown only this once."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--name", default="", help="what it is for")

    def handle(self, *, name: str, **_: Any) -> None:
        token = accounts.issue(owner(), Token.Kind.API, name[:100])
        self.answer({"token": token}, token)

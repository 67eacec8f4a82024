from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from evidence.bundle.signing import trusted_keys
from evidence.command import ForgeCommand


class Command(ForgeCommand):
    help = "Serve Studio and Forge to another assistant, over MCP on stdin and stdout."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--trust", action="append", default=[], metavar="KEY", help="as for `forge verify`"
        )

    def handle(self, *, trust: list[str], **_: Any) -> None:
        from studio.assistants import server

        server(trusted_keys(settings.FORGE_HOME, trust)).run("stdio")

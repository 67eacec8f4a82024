"""The base of every `forge` command."""

import json
import sys
from argparse import SUPPRESS
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from evidence.errors import Refusal
from evidence.terminal import inert

_DJANGO_ONLY = {"version", "verbosity", "settings", "pythonpath", "traceback", "force_color"}


class ForgeCommand(BaseCommand):
    """Adds `--json`, and turns a Refusal into one message and its exit status."""

    requires_system_checks: list[str] = []
    as_json = False

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand.replace("_", "-"), **kwargs)
        for action in parser._actions:
            if action.dest in _DJANGO_ONLY:
                action.help = SUPPRESS
        self.add_json_option(parser)
        return parser

    @staticmethod
    def add_json_option(parser: CommandParser) -> None:
        """Sub-commands call this too, so that `--json` may stand anywhere on the line."""
        parser.add_argument(
            "--json", action="store_true", default=SUPPRESS, help="print one JSON document"
        )

    def execute(self, *args: Any, **options: Any) -> None:
        self.as_json = options.get("json", False)
        try:
            super().execute(*args, **options)
        except Refusal as refusal:
            self.stderr.write(inert(str(refusal)))
            if self.as_json:
                self.answer({"detail": str(refusal)}, "")
            sys.exit(refusal.exit_status)

    def answer(self, document: object, text: str) -> None:
        """Print the result: the document under `--json`, else the text."""
        self.stdout.write(
            json.dumps(document, indent=2, ensure_ascii=False) if self.as_json else text
        )

    def progress(self, line: str) -> None:
        self.stderr.write(inert(line), style_func=str)

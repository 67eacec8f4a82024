import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.command import ForgeCommand
from missions import cautions
from missions.cli.running import freeze_file


class Command(ForgeCommand):
    help = "Resolve a draft's pins, and print the frozen spec."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("draft", type=Path)

    def handle(self, *, draft: Path, **_: Any) -> None:
        pinned, _text = freeze_file(draft, self.progress)
        for caution in cautions.of_spec(pinned.spec, pinned.quotes):
            self.progress(f"Caution: {caution.message}")
        document = json.loads(pinned.frozen_spec)
        self.answer(document, json.dumps(document, indent=2, ensure_ascii=False))

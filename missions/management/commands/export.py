from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.command import ForgeCommand
from missions import bundles
from missions.cli.running import find
from missions.models import Mission


class Command(ForgeCommand):
    help = "Write a mission's bundle with the source, the inputs and the image inside."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("mission_id")
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--with-paper", action="store_true", help="add the paper, if you may pass it on"
        )

    def handle(self, *, mission_id: str, file: Path, with_paper: bool, **_: Any) -> None:
        bundles.export(find(Mission, mission_id), file, with_paper=with_paper)
        size = file.stat().st_size
        answer = {"mission_id": mission_id, "file": str(file), "size": size}
        self.answer(answer, f"Wrote {file} ({size / 1e6:,.1f} MB).")

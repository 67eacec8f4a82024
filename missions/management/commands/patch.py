from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence import terminal
from evidence.bundle.verification import opened
from evidence.command import ForgeCommand
from evidence.owner import owner
from evidence.patches.diffs import MAX_BYTES
from missions import presentation
from missions.cli.running import approval_lines, find
from missions.models import Mission
from missions.repair import approvals


class Command(ForgeCommand):
    help = "Offer a diff to a mission that waits for a repair."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("mission_id", metavar="MISSION")
        parser.add_argument("file", type=Path, help="a unified diff against the pinned commit")
        parser.add_argument("--reason", default="", help="shown to whoever decides")

    def handle(self, *, mission_id: str, file: Path, reason: str, **_: Any) -> None:
        with opened(file) as stream:
            patch = stream.read(MAX_BYTES + 1)
        approval = approvals.offer(find(Mission, mission_id), patch, reason, owner(), ring=False)
        text = terminal.inert("\n".join(approval_lines(approval)))
        self.answer(presentation.approval_json(approval), text)

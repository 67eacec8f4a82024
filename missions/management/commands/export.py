import hashlib
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.bundle.verification import opened
from evidence.command import ForgeCommand
from evidence.errors import BadInput
from missions import bundles
from missions.cli.running import find
from missions.models import Mission


class Command(ForgeCommand):
    help = "Write a mission's bundle with the source, the inputs and the image inside."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("named", metavar="MISSION", help="a mission's id, or its bundle")
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--with-paper", action="store_true", help="add the paper, if you may pass it on"
        )

    def handle(self, *, named: str, file: Path, with_paper: bool, **_: Any) -> None:
        mission = _sealer_of(Path(named)) if Path(named).is_file() else find(Mission, named)
        bundles.export(mission, file, with_paper=with_paper)
        size = file.stat().st_size
        answer = {"mission_id": str(mission.pk), "file": str(file), "size": size}
        self.answer(answer, f"Wrote {file} ({size / 1e6:,.1f} MB).")


def _sealer_of(bundle: Path) -> Mission:
    with opened(bundle) as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if mission := Mission.objects.filter(bundle_sha256=sha256).first():
        return mission
    raise BadInput(f"{bundle} is not the bundle of a mission in this FORGE_HOME.")

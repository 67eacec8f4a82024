from pathlib import Path
from typing import Any

from missions import examples
from missions.cli.running import MissionCommand, check_writable


class Command(MissionCommand):
    help = "Run the packaged example: Longley's regression against NIST's certified values."

    def handle(self, *, bundle: Path | None, **_: Any) -> None:
        check_writable(bundle)
        with examples.unpacked("longley") as folder:
            missions = self.run_specs([folder / "draft.yaml"])
        self.conclude(missions, bundle)

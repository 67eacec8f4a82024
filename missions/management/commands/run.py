from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.errors import BadInput
from missions.cli.running import MissionCommand, check_writable


class Command(MissionCommand):
    help = "Run one or more specs, freezing drafts first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("specs", nargs="+", type=Path, metavar="SPEC", help="YAML or JSON")
        super().add_arguments(parser)
        parser.add_argument("--junit", type=Path, metavar="FILE", help="write JUnit XML here")

    def handle(
        self, *, specs: list[Path], bundle: Path | None, junit: Path | None, **_: Any
    ) -> None:
        check_writable(bundle, junit)
        if bundle and len(specs) > 1 and not bundle.is_dir():
            raise BadInput("With several specs, --bundle must name a folder that exists.")
        missions = self.run_specs(specs)
        if junit:
            from missions.bundles import replacing
            from missions.cli.junit import junit_xml

            with replacing(junit) as file:
                file.write(junit_xml(missions))
        self.conclude(missions, bundle)

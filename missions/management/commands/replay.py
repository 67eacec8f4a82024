from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from evidence import terminal
from evidence.bundle.signing import trusted_keys
from evidence.errors import BadInput
from missions import replays, submission
from missions.cli.running import MissionCommand, check_writable
from missions.models import Mission


class Command(MissionCommand):
    help = "Run a bundle's experiment again, and compare the numbers."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("original", type=Path, metavar="BUNDLE")
        parser.add_argument("--trust", action="append", default=[], metavar="KEY")
        parser.add_argument("--repository", metavar="PATH_OR_URL", help="where the commit is")
        parser.add_argument(
            "--input", action="append", default=[], metavar="FILE", help="a data file it lacks"
        )
        parser.add_argument(
            "--fetch", action="store_true", help="open the paths and URLs that the bundle names"
        )
        super().add_arguments(parser)

    def handle(self, *, original: Path, bundle: Path | None, **options: Any) -> None:
        check_writable(bundle)
        if bundle and bundle.resolve() == original.resolve():
            raise BadInput(f"--bundle would overwrite {original}. Name another file.")
        submission.check_sandbox()
        supplied = replays.Supplied(options["repository"], options["input"], options["fetch"])
        keys = trusted_keys(settings.FORGE_HOME, options["trust"])
        attempt = replays.submit(original, keys, supplied, self.progress)
        self.conclude(self.run_missions([attempt.task.mission]), bundle)

    def document(self, mission: Mission) -> dict[str, Any]:
        return super().document(mission) | {"comparison": replays.comparison(mission)}

    def text(self, missions: list[Mission]) -> str:
        compared = replays.comparison(missions[0])
        rows = [["claim", "in the bundle", "now", ""]] + [
            [
                c["name"],
                c["original"] or "—",
                c["replayed"] or "—",
                "same" if c["same"] else "differs" if c["original"] and c["replayed"] else "",
            ]
            for c in compared["claims"]
        ]
        return f"{terminal.table(rows)}\n{compared['message']}\n\n{super().text(missions)}"

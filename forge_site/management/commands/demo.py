import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.errors import BadInput
from missions import examples, submission
from missions.cli.running import MissionCommand, check_writable


class Command(MissionCommand):
    help = "Run the packaged example: Longley's regression against NIST's certified values."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        option = parser.add_argument
        option("--all", action="store_true", help="show a handoff, its result and a repair")
        option("--output-dir", type=Path, metavar="DIR", help="where --all writes its reports")

    def handle(self, *, bundle: Path | None, output_dir: Path | None, **options: Any) -> None:
        if options["all"] != bool(output_dir) or (output_dir and bundle):
            raise BadInput("--all and --output-dir DIR go together, and without --bundle.")
        if output_dir:
            self._demonstrate(output_dir)
            return
        check_writable(bundle)
        with examples.unpacked("longley") as folder:
            missions = self.run_specs([folder / "draft.yaml"])
        self.conclude(missions, bundle)

    def _demonstrate(self, folder: Path) -> None:
        from evidence.bundle.contents import pretty
        from forge_site.demonstrations.scenes import reports

        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot make the folder {folder}: {error.strerror}.") from None
        check_writable(folder / "handoff.json")
        submission.check_sandbox()
        self.progress("The proposal and the patch are prepared examples. All else is real.")
        done, lines = [], []
        for report in reports():
            name, verdict = report["demonstration"], report["mission"]["verdict"]
            path = folder / f"{name}.json"
            path.write_text(pretty(report), encoding="utf-8")
            done.append({"demonstration": name, "passed": report["passed"], "report": str(path)})
            lines.append(f"{name}: {'passed' if report['passed'] else 'FAILED'}, {verdict}, {path}")
        self.answer({"demonstrations": done}, "\n".join(lines))
        if not all(each["passed"] for each in done):
            sys.exit(3)

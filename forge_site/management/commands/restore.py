import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.bundle.errors import Altered
from evidence.command import ForgeCommand
from forge_site.upkeep.layout import local_folder
from forge_site.upkeep.restore import mend_files, restore


class Command(ForgeCommand):
    help = "Fill an empty installation from a backup, whichever database and store made it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", help="the backup's folder, or one of its snapshots")
        mode = parser.add_mutually_exclusive_group()
        mode.add_argument(
            "--accept-damage", action="store_true", help="restore all but the damaged files"
        )
        mode.add_argument(
            "--files-only",
            action="store_true",
            help="in an installation in use, put back the files that `forge fsck` names",
        )

    def handle(self, source: str, accept_damage: bool, files_only: bool, **_: Any) -> None:
        folder = local_folder(source)
        document, lines = self._files(folder) if files_only else self._all(folder, accept_damage)
        lines += [f"{why} in the backup: {name}" for name, why in document["lacking"].items()]
        self.answer(document, "\n".join(lines))
        if document["lacking"]:
            sys.exit(Altered.exit_status)

    def _files(self, folder: Path) -> tuple[dict[str, Any], list[str]]:
        mended, lacking = mend_files(folder)
        return {"mended": mended, "lacking": lacking}, [f"Put back {len(mended):,} files."]

    def _all(self, folder: Path, accept_damage: bool) -> tuple[dict[str, Any], list[str]]:
        done = restore(folder, self.progress, accept_damage=accept_damage)
        lines = [
            f"Restored {done.rows:,} rows, {done.files:,} files and the signing key, as they were "
            f"at {done.taken_at}. `forge serve` takes up the unfinished work."
        ]
        if done.earlier_key:
            lines.append(f"The key that was here before is now {done.earlier_key}.")
        if done.withheld_messages:
            lines.append(f"Messages that the old server was sending: {done.withheld_messages:,}.")
            lines[-1] += " They are not sent again."
        lines += [
            f"{column}: {count:,} values were cut short or lost a NUL, for PostgreSQL."
            for column, count in done.altered_values.items()
        ]
        return asdict(done), lines

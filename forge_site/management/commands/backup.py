import sys
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser
from rich.filesize import decimal as shown

from evidence.bundle.errors import Altered
from evidence.command import ForgeCommand
from forge_site.upkeep.backup import back_up
from forge_site.upkeep.layout import local_folder


class Command(ForgeCommand):
    help = "Copy the database, the store and the signing key to a folder, while Forge runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("target", help="a new folder, or an earlier backup to add to")
        parser.add_argument(
            "--recheck", action="store_true", help="also rehash and mend what is there already"
        )

    def handle(self, target: str, recheck: bool, **_: Any) -> None:
        taken = back_up(local_folder(target), self.progress, recheck=recheck)
        lines = [
            f"Backed up {taken.rows:,} rows and {taken.files - len(taken.lacking):,} files "
            f"({taken.copied:,} new, {shown(taken.copied_bytes)}) as {taken.snapshot}",
            "It holds the signing key: keep it private.",
            *(f"left out: {name} (named by: {kind})" for name, kind in taken.lacking.items()),
        ]
        if taken.lacking:
            lines.append("These are missing or damaged in the store. Run `forge fsck`.")
        self.answer(asdict(taken), "\n".join(lines))
        if taken.lacking:
            sys.exit(Altered.exit_status)

import sys
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from evidence.bundle.errors import Altered
from evidence.command import ForgeCommand
from forge_site.upkeep.reconcile import reconcile


class Command(ForgeCommand):
    help = "Mend what a crash or a restore left out of step between rows, store and broker."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="only say what would be done")

    def handle(self, dry_run: bool, **_: Any) -> None:
        found = reconcile(dry_run=dry_run)
        mended = [
            *(f"stop job {key}, which nobody waits for" for key in found.stopped_jobs),
            *(f"release operation {key} from its broker" for key in found.released_operations),
            *(f"resume mission {pk}, which had no next step" for pk in found.resumed_missions),
            *(f"seal the lost bundle of mission {pk} again" for pk in found.resealed_missions),
        ]
        lost = [
            *(f"lost: the bundle of mission {pk}. {why}" for pk, why in found.lost_bundles.items()),
            *(f"missing: {name} (named by: {kind})" for name, kind in found.missing_files.items()),
        ]
        lines = [f"{'to do' if dry_run else 'done'}: {line}" for line in mended] + lost
        if lost:
            lines.append("Put these back with `forge restore BACKUP --files-only`.")
        if found.broker_fault:
            self.progress(f"This host's broker was not checked: {found.broker_fault}")
        text = "\n".join(lines) or "Nothing is out of step."
        self.answer({"dry_run": dry_run, **asdict(found)}, text)
        if lost:
            sys.exit(Altered.exit_status)

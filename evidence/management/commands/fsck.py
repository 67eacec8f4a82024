import sys
from dataclasses import asdict
from typing import Any

from evidence.audit import audit
from evidence.bundle.errors import Altered
from evidence.command import ForgeCommand


class Command(ForgeCommand):
    help = "Rehash the store against the database."

    def handle(self, **_: Any) -> None:
        found = audit()
        lines = [
            f"{problem}: {sha256} (named by: {owner})"
            for problem, blobs in (("missing", found.missing), ("damaged", found.damaged))
            for sha256, owner in blobs.items()
        ]
        summary = (
            f"{found.checked:,} stored files rehashed: {len(found.damaged)} damaged, "
            f"{len(found.missing)} missing, {found.unreferenced} named by nothing."
        )
        advice = ["Put these back with `forge restore BACKUP --files-only`."] if lines else []
        self.answer(asdict(found) | {"clean": not lines}, "\n".join([*lines, summary, *advice]))
        if lines:
            sys.exit(Altered.exit_status)

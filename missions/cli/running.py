"""What `forge run`, `demo` and `replay` share: follow missions, then report them."""

import os
import sys
from pathlib import Path
from typing import Any, TypeVar

from django.core.exceptions import ObjectDoesNotExist, ValidationError
from django.core.management.base import CommandParser

from evidence import documents, store, terminal
from evidence.command import ForgeCommand
from evidence.errors import BadInput
from missions import drafts, presentation, submission
from missions.cli.driving import follow
from missions.models import Approval, Mission
from missions.pinning import Pinned, naming
from missions.reach import Progress, Reach

Row = TypeVar("Row", Mission, Approval)


def find(model: type[Row], row_id: str) -> Row:
    try:
        return model.objects.get(pk=row_id)
    except (ObjectDoesNotExist, ValidationError):
        name = model._meta.verbose_name
        raise BadInput(f"There is no {name} {row_id} in this FORGE_HOME.") from None


def approval_lines(approval: Approval) -> list[str]:
    diff = store.read_bytes(approval.action_hash).decode(errors="replace").replace("\r\n", "\n")
    return [
        diff,
        f"SHA-256: {approval.action_hash}",
        *([f"Reason: {' '.join(approval.reason.split())}"] if approval.reason else []),
        " ".join([f"Risk: {approval.risk_level}.", *approval.risks]),
        f"Decide at /admin/, or with: forge decide {approval.pk} approve|reject",
    ]


def freeze_file(path: Path, progress: Progress) -> tuple[Pinned, str]:
    text = documents.read_text(path)
    with naming(path.name):
        reach = Reach.terminal(path.absolute().parent)
        return drafts.freeze(documents.load(text), reach, progress), text


def check_writable(*paths: Path | None) -> None:
    """Before the run, so that a mistyped folder does not cost its time."""
    for path in filter(None, paths):
        if not os.access(path.parent, os.W_OK):
            raise BadInput(f"Cannot write {path}: its folder is missing or read-only.")


class MissionCommand(ForgeCommand):
    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bundle", type=Path, metavar="FILE", help="save the bundle here")

    def run_specs(self, paths: list[Path]) -> list[Mission]:
        submission.check_sandbox()
        frozen = [freeze_file(path, self.progress) for path in paths]
        for pinned, _ in frozen:
            submission.check_sandbox(pinned.spec)
        attempts = [submission.submit(pinned, text, ring=False) for pinned, text in frozen]
        return self.run_missions([attempt.task.mission for attempt in attempts])

    def run_missions(self, missions: list[Mission]) -> list[Mission]:
        follow(missions)
        return [presentation.with_details().get(pk=mission.pk) for mission in missions]

    def conclude(self, missions: list[Mission], bundle: Path | None) -> None:
        from missions import bundles

        for mission in missions:
            if bundle and mission.bundle_sha256:
                target = bundle / f"{mission.pk}.zip" if bundle.is_dir() else bundle
                bundles.save(mission, target)
                self.progress(f"Saved the bundle as {target}")
        answers = [self.document(mission) for mission in missions]
        self.answer(answers[0] if len(answers) == 1 else {"missions": answers}, self.text(missions))
        sys.exit(max(map(presentation.exit_status, missions), key=[0, 6, 1, 3].index))

    def document(self, mission: Mission) -> dict[str, Any]:
        return presentation.as_json(mission)

    def text(self, missions: list[Mission]) -> str:
        several = len(missions) > 1
        rows, lines = [["spec"] * several + list(terminal.CLAIM_COLUMNS)], []
        for number, mission in enumerate(missions, 1):
            claims = presentation.claim_results(mission)
            if mission.verdict:
                rows += [[f"[{number}]"] * several + terminal.claim_cells(c) for c in claims]
            lines += ["", f"[{number}] {mission.title}"] if several else [""]
            lines += terminal.claim_notes(claims, [c["message"] for c in mission.cautions])
            lines.append(f"{mission.verdict or mission.status}: {mission.message}")
            for approval in mission.approvals.all():
                lines += ["", *approval_lines(approval)] if approval.status == "PENDING" else []
        return terminal.inert("\n".join([terminal.table(rows) * (len(rows) > 1), *lines]).strip())

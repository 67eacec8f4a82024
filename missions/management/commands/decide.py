from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.owner import owner
from missions.cli.running import MissionCommand, check_writable, find
from missions.models import Approval
from missions.repair import approvals


class Command(MissionCommand):
    help = "Approve or reject a repair's diff as the owner, and finish its mission."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("approval_id", metavar="APPROVAL")
        parser.add_argument("decision", choices=["approve", "reject"])
        parser.add_argument("--comment", default="")
        super().add_arguments(parser)

    def handle(
        self, *, approval_id: str, decision: str, bundle: Path | None, **options: Any
    ) -> None:
        check_writable(bundle)
        approval, user = find(Approval, approval_id), owner()
        approvals.decide(
            approval,
            user,
            approved=decision == "approve",
            decided_by=user.username,
            comment=options["comment"],
            ring=False,
        )
        self.conclude(self.run_missions([approval.mission]), bundle)

import sys
from typing import Any

from evidence.command import ForgeCommand
from evidence.terminal import inert
from forge_site.status.doctor import examine


class Command(ForgeCommand):
    help = "Check the sandbox, disk, database, keys and search, and give the fix for each."

    def handle(self, **_: Any) -> None:
        findings, lines = examine(), []
        for name, finding in findings.items():
            lines.append(f"{finding.state:<8} {name:<11}{finding.detail}")
            if finding.fix:
                lines.append(f"{'':20}Fix: {finding.fix}")
        checks = [{"name": name, **finding._asdict()} for name, finding in findings.items()]
        self.answer({"checks": checks}, inert("\n".join(lines)))
        if any(finding.state == "failing" for finding in findings.values()):
            sys.exit(3)

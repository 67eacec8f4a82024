from typing import Any

from django.core.management.base import CommandParser

from evidence.command import ForgeCommand
from evidence.models import DeadLetter
from evidence.owner import owner
from evidence.terminal import inert
from forge_site.status import dead_letters


class Command(ForgeCommand):
    help = "List the work that Forge gave up through faults of its own, or queue it again."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID")
        parser.add_argument("--all", action="store_true", dest="everything")

    def handle(self, *, ids: list[str], everything: bool, **_: Any) -> None:
        if everything:
            ids = list(DeadLetter.objects.values_list("subject_id", flat=True))
        if ids:
            queued = {one: dead_letters.requeue(one, owner()) for one in ids}
            lines = [f"{old} is queued again as {new}." for old, new in queued.items()]
            return self.answer({"requeued": queued}, "\n".join(lines))
        letters = dead_letters.listed()
        lines = ["{kind} {id}  {title}\n  {reason}".format(**letter) for letter in letters]
        return self.answer({"dead_letters": letters}, inert("\n".join(lines) or "No dead letters."))

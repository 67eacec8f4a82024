from typing import Any

from django.core.management.base import CommandParser

from evidence.command import ForgeCommand
from missions import papers
from missions.reach import Reach


class Command(ForgeCommand):
    help = "Register a paper."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_subparsers(dest="action", required=True).add_parser("add", help=self.help)
        add.add_argument(
            "location", metavar="FILE", help="a PDF or text file, a URL or an arXiv id"
        )
        self.add_json_option(add)

    def handle(self, *, location: str, **_: Any) -> None:
        paper = papers.add(location, Reach.terminal(), self.progress)
        if warning := papers.warning(paper):
            self.progress(warning)
        pins = ("artifact_id", "sha256", "extraction_profile")
        self.answer(papers.as_json(paper), "\n".join(f"{n}: {getattr(paper, n)}" for n in pins))

import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from evidence.command import ForgeCommand
from studio.citations.report import Report, check_file, review


class Command(ForgeCommand):
    help = "Check that a document's sources say what it cites them for."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="Markdown, or JSON Lines of {claim, source}")
        parser.add_argument("--review", action="store_true", help="also ask a model to judge")
        parser.add_argument(
            "--strict", action="store_true", help="exit with 1 if a claim is unsupported"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        report = check_file(options["file"])
        if options["review"]:
            review(report)
        self.answer(asdict(report), _describe(report, options["review"]))
        if report.problems:
            sys.exit(3)
        if options["strict"] and any(each.verdict == "unsupported" for each in report.results):
            sys.exit(1)


def _describe(report: Report, reviewed: bool) -> str:
    counts = Counter(result.verdict for result in report.results)
    lines = []
    for result in report.results:
        if result.verdict == "unsupported":
            lines += [f"Line {result.line}, unsupported: {result.claim}"]
            lines += [*(f"  - {reason}" for reason in result.reasons), ""]
    if report.problems:
        lines += ["The check is incomplete.", *(f"  - {each}" for each in report.problems), ""]
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    lines.append(f"Cited claims: {tally}.")
    if report.uncited_sentences:
        lines.append(f"Sentences that cite nothing: {report.uncited_sentences}.")
    if counts["unchecked"] and not reviewed:
        lines.append("Unchecked means that code found no objection. --review asks a model too.")
    # The document's words must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)

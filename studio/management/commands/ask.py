import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from django.core.management.base import CommandParser
from django.db import transaction

from evidence import feed
from evidence.command import ForgeCommand
from evidence.errors import BadInput, Conflict
from evidence.events import Entry
from evidence.leases import Lease, abandoned
from studio import runs
from studio.answers.bibtex import bibtex
from studio.answers.report import Report
from studio.engine.worker import work
from studio.log.narration import narrated
from studio.models import Run, Status
from studio.teams.levels import DEFAULT_LEVEL, team_for, without_search
from studio.tools.reader import read_file


class Command(ForgeCommand):
    help = "Answer a question from real sources, with citations that are checked."

    def add_arguments(self, parser: CommandParser) -> None:
        option = parser.add_argument
        option("question", nargs="*")
        option("--level", default=DEFAULT_LEVEL, help="quick, verified (the default) or deep")
        option("--file", type=Path, action="append", default=[], help="a PDF or text to read too")
        option("--no-search", action="store_true", help="read only your files and addresses")
        option("--max-cost", type=float, metavar="USD", help="the cost cap (default 0.50)")
        option("--markdown", type=Path, metavar="FILE", help="save the answer")
        option("--bibtex", type=Path, metavar="FILE", help="save the references")
        option("--resume", type=UUID, metavar="RUN_ID", help="finish a run, or show it again")

    def handle(self, *args: Any, **options: Any) -> None:
        for path in filter(None, [options["markdown"], options["bibtex"]]):
            if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
                raise BadInput(f"{path} cannot be written.")
        run_id, lease = self._resume(options) if options["resume"] else self._start(options)
        try:
            self.progress(f"Run {run_id}")
            self._see_through(run_id, lease)
        except KeyboardInterrupt:
            with suppress(Conflict):
                runs.cancel(run_id)
        self._deliver(Report(run_id), options["markdown"], options["bibtex"])

    def _start(self, options: dict[str, Any]) -> tuple[UUID, Lease | None]:
        team = team_for(options["level"])
        team = without_search(team) if options["no_search"] else team
        files = [read_file(path) for path in options["file"]]
        # In one transaction, or a server's sweep could take the run in between.
        with transaction.atomic():
            run = runs.create(" ".join(options["question"]), team, files, options["max_cost"])
            return run.id, runs.claim(run.id)

    def _resume(self, options: dict[str, Any]) -> tuple[UUID, None]:
        run_id = options["resume"]
        if options["question"] or options["file"] or options["max_cost"]:
            raise BadInput("--resume takes no question, files or cap: the run has its own.")
        if not Run.objects.filter(pk=run_id).exists():
            raise BadInput(f"There is no run {run_id}.")
        return run_id, None

    def _see_through(self, run_id: UUID, lease: Lease | None) -> None:
        """Do the work, or wait for the process that has it."""
        if lease:
            work(lease, self._narrate)
        unfinished = runs.runnable().filter(pk=run_id)
        with feed.watching(run_id) as wait:
            while unfinished.exists():
                abandoned(unfinished)
                if lease := runs.claim(run_id):
                    work(lease, self._narrate)
                else:
                    wait(1)

    def _narrate(self, entry: Entry) -> None:
        if line := narrated(entry):
            self.progress(line)

    def _deliver(self, report: Report, markdown: Path | None, references: Path | None) -> None:
        run = report.as_json()
        self.answer(run, run["answer"] or "\n".join(run["warnings"]))
        if markdown and report.draft:
            markdown.write_text(f"{report.markdown}\n", encoding="utf-8")
        if references and report.draft:
            references.write_text(bibtex(report), encoding="utf-8")
        cost = "cost unknown" if run["cost_usd"] is None else f"${run['cost_usd']:.4f}"
        self.progress(f"{run['status']} in {run['seconds']:.1f} s, {cost}")
        if run["status"] not in (Status.SUCCEEDED, Status.DEGRADED):
            sys.exit(3)

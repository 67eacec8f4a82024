import os
import sys
from contextlib import suppress
from functools import partial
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
from evidence.owner import owner
from evidence.terminal import inert
from studio import runs
from studio.answers.bibtex import HEADING, bibtex
from studio.answers.report import Report
from studio.engine.worker import work
from studio.log.narration import narrated
from studio.log.state import state_of
from studio.models import Run, Status
from studio.proposals import forks, replies, terminal
from studio.teams.levels import DEFAULT_LEVEL, unattended, without_search
from studio.teams.stored import named
from studio.tools.reader import read_file

_REPLIES = ("answer", "direction", "skip", "route")


def _check_exports(markdown: Path | None, references: Path | None, files: list[Path]) -> None:
    taken = {file.resolve() for file in files}
    for path in filter(None, [markdown, references]):
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise BadInput(f"{path} cannot be written.")
        if path.resolve() in taken:
            raise BadInput(f"{path} is named twice, and would be overwritten.")
        taken.add(path.resolve())
    if references and references.is_file():
        held = references.read_bytes().strip()
        if held and not held.startswith(f"% {HEADING}".encode()):
            raise BadInput(f"{references} holds a bibliography of your own. Name another file.")


class Command(ForgeCommand):
    help = "Answer a question from real sources, with citations that are checked."

    def add_arguments(self, parser: CommandParser) -> None:
        option = parser.add_argument
        option("question", nargs="*")
        option(
            "--level",
            default=DEFAULT_LEVEL,
            help="quick, verified (the default), deep, proposal, or a team that you have saved",
        )
        option("--file", type=Path, action="append", default=[], help="a PDF or text to read too")
        option("--no-search", action="store_true", help="read only your files and addresses")
        option("--max-cost", type=float, metavar="USD", help="the cost cap (default 0.50)")
        option("--markdown", type=Path, metavar="FILE", help="save the answer")
        option("--bibtex", type=Path, metavar="FILE", help="save the references")
        option("--resume", type=UUID, metavar="RUN_ID", help="finish a run, or show it again")
        option("--unattended", action="store_true", help="a proposal run asks you nothing")
        option = parser.add_argument_group("with --resume").add_argument
        option("--answer", action="append", metavar="TEXT", help="once for each question")
        option("--direction", type=int, metavar="N", help="take this direction")
        option("--skip", action="store_const", const=True, help="skip the questions")
        option("--route", metavar="N", help="choose this route")
        option("--fork", metavar="STEP", help="start a new run from this step, such as writer.1")
        option("--instruction", metavar="TEXT", help="for the forked step, or the chosen route")

    def handle(self, *args: Any, **options: Any) -> None:
        _check_exports(options["markdown"], options["bibtex"], options["file"])
        run_id, lease = self._resume(options) if options["resume"] else self._start(options)
        try:
            self.progress(f"Run {run_id}")
            self._see_through(run_id, lease)
            while reply := self._interview(run_id):
                lease = None
                with suppress(Conflict):  # It was answered elsewhere in the meantime.
                    lease = self._reply(run_id, reply)
                self._see_through(run_id, lease)
        except KeyboardInterrupt:
            with suppress(Conflict):
                runs.cancel(run_id)
        self._deliver(Report(run_id), options["markdown"], options["bibtex"])

    def _start(self, options: dict[str, Any]) -> tuple[UUID, Lease | None]:
        for name in (*_REPLIES, "fork", "instruction"):
            if options[name] is not None:
                raise BadInput(f"--{name} goes with --resume RUN_ID.")
        team = named(options["level"])
        team = unattended(team) if options["unattended"] else team
        team = without_search(team) if options["no_search"] else team
        files = [read_file(path) for path in options["file"]]
        # In one transaction, or a server's sweep could take the run in between.
        with transaction.atomic():
            run = runs.create(" ".join(options["question"]), team, files, options["max_cost"])
            return run.id, runs.claim(run.id)

    def _resume(self, options: dict[str, Any]) -> tuple[UUID, Lease | None]:
        run_id = options["resume"]
        if options["question"] or options["file"] or options["max_cost"]:
            raise BadInput("--resume takes no question, files or cap: the run has its own.")
        if not Run.objects.filter(pk=run_id).exists():
            raise BadInput(f"There is no run {run_id}.")
        given = {name for name in (*_REPLIES, "fork") if options[name] is not None}
        if len(given) > 1 and given != {"answer", "direction"}:
            raise BadInput(f"--{' and --'.join(sorted(given))} do not go together.")
        if (instruction := options["instruction"] or "") and not given & {"fork", "route"}:
            raise BadInput("--instruction goes with --fork or --route.")
        if "fork" in given:
            with transaction.atomic():
                run = forks.fork(run_id, options["fork"], instruction, ring=False)
                return run.id, runs.claim(run.id)
        if "route" in given:
            reply = partial(replies.choose_route, run_id, options["route"], instruction)
        else:
            reply = partial(replies.clarify, run_id, options["answer"] or (), options["direction"])
        return run_id, self._reply(run_id, reply) if given else None

    def _interview(self, run_id: UUID) -> terminal.Reply | None:
        """None if the run asks nothing, or nobody is there. Leaving does not cancel it."""
        if not self.as_json and sys.stdin.isatty() and (state := state_of(run_id)).waiting:
            with suppress(EOFError, KeyboardInterrupt):
                return terminal.interview(run_id, state)
        return None

    @transaction.atomic
    def _reply(self, run_id: UUID, reply: terminal.Reply) -> Lease | None:
        reply(by=owner().get_username(), ring=False)
        return runs.claim(run_id)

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
        if report.state.waiting:
            self.answer(run, inert(terminal.shown(report.state)))
            self.progress(terminal.how_to_reply(report.run_id, report.state))
            sys.exit(6)
        self.answer(run, run["answer"] or "\n".join(run["warnings"]))
        if markdown and report.draft:
            markdown.write_text(f"{report.markdown}\n", encoding="utf-8")
        if references and report.draft:
            references.write_text(bibtex(report), encoding="utf-8")
        cost = "cost unknown" if run["cost_usd"] is None else f"${run['cost_usd']:.4f}"
        self.progress(f"{run['status']} in {run['seconds']:.1f} s, {cost}")
        if run["status"] not in (Status.SUCCEEDED, Status.DEGRADED):
            sys.exit(3)

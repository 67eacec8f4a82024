import shlex
import signal
import sys
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any
from uuid import uuid4

from django.core.management.base import CommandParser

from evidence import numbers, terminal
from evidence.command import ForgeCommand
from evidence.errors import BadInput
from missions.cli.running import check_writable
from missions.drafting.draft import Drafted, draft
from missions.drafting.request import Request
from missions.reach import Reach


def _assignment(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not (name and sign):
        raise ArgumentTypeError(f"{text!r} lacks a name and an = sign")
    return name, value


class Command(ForgeCommand):
    help = "Draft a spec: work out the environment, try the command, and suggest claims."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.usage = "%(prog)s REPO --paper FILE [options] [-- COMMAND…]"
        add = parser.add_argument
        add("repository", metavar="REPO", help="a folder, a Git URL, or a zip or tar archive")
        add("command", nargs="*", metavar="COMMAND", help="by default, one from the README")
        add("--paper", required=True, metavar="FILE", help="a file, a URL or an arXiv id")
        add("-o", "--output", type=Path, default=Path("forge.yaml"), help="default: forge.yaml")
        add("--ref", default="HEAD", help="a commit, a branch or a tag")
        add("--workdir", metavar="FOLDER", help="where the command runs, from the root")
        add("--setup", type=shlex.split, default=[], metavar="COMMAND", help="runs first")
        add("--python", metavar="X.Y")
        add("--as-of", metavar="DATE", help="the packages' day: a date, `commit` or `today`")
        add("--with", dest="packages", action="append", default=[], metavar="PACKAGE")
        add("--image", metavar="REF_OR_TAR", help="run in this image, and detect no packages")
        for name, form in (("--input", "PATH=SOURCE"), ("--env", "NAME=VALUE")):
            add(name, action="append", default=[], type=_assignment, metavar=form)
        add("--timeout", type=int, metavar="SECONDS", help="default: 3600")
        add("--memory", type=int, metavar="MB", help="default: 4096")

    def run_from_argv(self, argv: list[str]) -> None:
        # argparse gives a list of positionals nothing once an option has come between.
        at = argv.index("--") if "--" in argv else len(argv)
        self.command = argv[at + 1 :]
        super().run_from_argv(argv[:at])

    def handle(self, *, output: Path, **options: Any) -> None:
        if output.is_symlink() or output.exists():
            raise BadInput(f"{output} exists, and is left as it is. Name another with --output.")
        check_writable(output)
        command = self.command or options["command"]
        if len(command) == 1 and " " in command[0] and not command[0].endswith(".ipynb"):
            raise BadInput(
                "The command is one quoted string, and no shell will split it. Leave the quotes "
                "out, or write: -- sh -c '…'"
            )
        request = Request(
            **{name: options[name] for name in ("repository", "paper", "ref", "setup", "python")},
            **{name: options[name] for name in ("as_of", "packages", "image")},
            command=command,
            working_directory=options["workdir"],
            env=dict(options["env"]),
            inputs=dict(options["input"]),
            timeout_seconds=options["timeout"],
            memory_mb=options["memory"],
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        drafted = draft(request, Reach.terminal(), self.progress, output.absolute().parent)
        output = _save(drafted.text, output)
        self.answer(_document(drafted, output), _summary(drafted, output))
        sys.exit(0 if drafted.claims and not drafted.failure else 3)


def _save(text: str, path: Path) -> Path:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:  # It appeared during the trial.
        return _save(text, path.with_stem(f"{path.stem}-{uuid4().hex[:6]}"))
    return path


def _document(drafted: Drafted, output: Path) -> dict[str, Any]:
    claims = [
        suggestion.claim.model_dump(exclude_none=True)
        | {
            "trial_value": numbers.show(suggestion.observed),
            "agrees": suggestion.agrees,
            "quote": suggestion.quote,
        }
        for suggestion in drafted.claims
    ]
    return {
        "draft": str(output),
        "commit_sha": drafted.document["repository"]["commit_sha"],
        "execution": drafted.document["execution"],
        "claims": claims,
        "notes": drafted.notes,
        "warnings": drafted.warnings,
        "failure": drafted.failure,
    }


def _summary(drafted: Drafted, output: Path) -> str:
    rows = [
        [
            *(s.claim.name, s.claim.expected_value, str(s.claim.paper_page)),
            *(numbers.show(s.observed), "" if s.agrees else "differs"),
        ]
        for s in drafted.claims
    ]
    lines = [terminal.table([["claim", "published", "page", "trial", ""], *rows]), ""] * bool(rows)
    lines += [f"Warning: {warning}" for warning in drafted.warnings]
    if drafted.failure:
        lines.append(f"The trial failed. {drafted.failure}")
    elif not rows:
        lines.append("No number of the trial could be tied to the paper.")
    todo = "Check its claims" if rows else "Add its claims"
    lines.append(f"Wrote {output}. {todo}, then: forge run {shlex.quote(str(output))}")
    return terminal.inert("\n".join(lines))

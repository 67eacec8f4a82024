from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from evidence import store, terminal
from evidence.bundle.comparison import compare
from evidence.bundle.signing import trusted_keys
from evidence.bundle.verification import Verification, opened, verify
from evidence.command import ForgeCommand
from evidence.errors import BadInput
from missions import bundles
from missions.cli.running import find
from missions.models import Mission


class Command(ForgeCommand):
    help = "Show which pins, packages and numbers differ between two bundles or missions."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("a", metavar="A", help="a bundle, or a mission's id")
        parser.add_argument("b", metavar="B")
        parser.add_argument("--trust", action="append", default=[], metavar="KEY")

    def handle(self, *, a: str, b: str, trust: list[str], **_: Any) -> None:
        keys = trusted_keys(settings.FORGE_HOME, trust)
        left, right = _load(a, keys), _load(b, keys)
        differences = compare(left.contents, right.contents)
        rows = [["", "", "A", "B"], ["verdict", "", _verdict(left), _verdict(right)]]
        for section, found in differences.items():
            rows += [[section, d["name"], _shown(d["a"]), _shown(d["b"])] for d in found]
        same = ", ".join(section for section, found in differences.items() if not found)
        self.answer(
            {"verdicts": {"a": _verdict(left), "b": _verdict(right)}, **differences},
            terminal.table(rows) + f"\n\nThe same in both: {same}." * bool(same),
        )


def _load(named: str, keys: set[str]) -> Verification:
    if Path(named).exists():
        with opened(Path(named)) as file:
            return verify(file, keys)
    try:
        mission = find(Mission, named)
    except BadInput:
        raise BadInput(f"{named} is neither a file nor a mission in this FORGE_HOME.") from None
    with store.open_seekable(bundles.sealed_sha256(mission)) as file:
        return verify(file, keys)


def _verdict(verification: Verification) -> str:
    verdict = verification.contents.result.verdict
    return verdict if verification.trusted else f"claims {verdict}; signer not trusted"


def _shown(value: object) -> str:
    return "—" if value is None else str(value)

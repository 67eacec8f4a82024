"""Shows missions' events on stderr: a live tail on a terminal, plain lines elsewhere."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evidence.models import Event
from evidence.readers.patterns import as_shown
from evidence.terminal import inert

if TYPE_CHECKING:
    from rich.live import Live

TAIL_LINES = 10
_PHASES = {"waiting": "Waiting for free CPU and memory", "setup": "Setting up", "run": "Running"}


class Display:
    def __init__(self, live: "Live | None") -> None:
        self._live = live
        self._tail: deque[str] = deque([""], maxlen=TAIL_LINES + 1)
        self._doing = "Preparing the sandbox"

    def show(self, event: Event, label: str) -> None:
        data = event.data
        if event.kind == "run.output":
            *lines, rest = as_shown(self._tail.pop() + data["text"]).split("\n")
            self._tail.extend([*lines, rest[-1000:]])
        elif event.kind == "run.phase":
            self._say(
                label + _PHASES[data["phase"]] + f" ({data['repeat']})" * (data["repeat"] > 1)
            )
        elif event.kind == "mission.status" and data["status"] == "READY" and data["message"]:
            self.line(label + data["message"])
        elif event.kind == "mission.status" and data["status"] == "CANCELLING":
            self._say(label + "Stopping the sandbox")
        elif event.kind == "run.ended":
            self._leave_tail()
            ending = data["stopped_by"] or f"exit status {data['exit_code']}"
            self.line(f"{label}Run {data['repeat']} ended after {data['seconds']:.1f} s: {ending}")
        self._redraw()

    def line(self, text: str) -> None:
        if self._live:
            self._live.console.print(inert(text), markup=False, highlight=False, soft_wrap=True)
        else:
            print(inert(text), file=sys.stderr)

    def _say(self, doing: str) -> None:
        self._doing = doing
        if not self._live:
            self.line(doing)

    def _lines(self) -> list[str]:
        return [f"  │ {line[:200]}" for line in self._tail if line.strip()]

    def _leave_tail(self) -> None:
        for line in self._lines():
            self.line(line)
        self._tail.clear()
        self._tail.append("")

    def _redraw(self) -> None:
        if self._live:
            from rich.console import Group
            from rich.spinner import Spinner
            from rich.text import Text

            tail = (Text(inert(line), style="dim", no_wrap=True) for line in self._lines())
            self._live.update(Group(Spinner("dots", Text(inert(self._doing))), *tail))


@contextmanager
def display() -> Iterator[Display]:
    if not sys.stderr.isatty():
        yield Display(None)
        return
    from rich.console import Console
    from rich.live import Live

    with Live(console=Console(stderr=True), transient=True, redirect_stdout=False) as live:
        yield Display(live)

"""Logs a writer's reply as it arrives, in pieces large enough to keep the log short."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_A_PIECE = 0.2


@contextmanager
def in_pieces(
    text: Callable[[], str], write: Callable[[int, str], None]
) -> Iterator[Callable[[], None]]:
    """Yields what to call when `text()` may have grown. `write` gets an offset and the rest."""
    timer: asyncio.TimerHandle | None = None
    shown = ""

    def flush() -> None:
        nonlocal timer, shown
        timer, now = None, text()
        if now != shown:
            kept = len(shown) if now.startswith(shown) else 0
            write(kept, now[kept:])
            shown = now

    def grew() -> None:
        nonlocal timer
        timer = timer or asyncio.get_running_loop().call_later(SECONDS_A_PIECE, flush)

    try:
        yield grew
    finally:
        if timer:
            timer.cancel()

"""Excerpts of running logs for the event log, at a rate that a week-long run can keep up."""

import time
from uuid import UUID

from evidence import events
from evidence.documents import storable
from missions.events import RunOutput

EXCERPT_CHARACTERS = 4000


class LiveLog:
    def __init__(self, mission_id: UUID) -> None:
        self._mission_id = mission_id
        self._pending: dict[tuple[int, str], str] = {}
        self._written = 0
        self._due = 0.0

    def add(self, repeat: int, stream: str, text: str) -> None:
        joined = self._pending.get((repeat, stream), "") + text
        self._pending[repeat, stream] = joined[-EXCERPT_CHARACTERS - 1 :]

    def flush(self, *, now: bool = False) -> None:
        if not self._pending or not (now or time.monotonic() >= self._due):
            return
        for (repeat, stream), text in self._pending.items():
            skipped = len(text) > EXCERPT_CHARACTERS
            excerpt = (text.partition("\n")[2] or text) if skipped else text
            excerpt = storable(excerpt)
            entry = RunOutput(repeat=repeat, stream=stream, text=excerpt, skipped=skipped)
            events.append(self._mission_id, entry)
        # Each excerpt lengthens the pause, so their number grows with the root of the time.
        self._written += len(self._pending)
        self._due = time.monotonic() + self._written / 100
        self._pending.clear()

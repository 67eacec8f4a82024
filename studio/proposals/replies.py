"""A person's replies to a waiting run. Each is logged, and puts the run back in the queue."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db import transaction

from evidence import events
from evidence.errors import BadInput, Conflict, TooLarge
from studio import runs
from studio.log.proposing import ClarificationAnswered, Proposing, RouteChosen
from studio.log.state import state_of
from studio.models import Run, Status
from studio.tools.reader import printable

MAX_REPLY_CHARACTERS = 4000


def clarify(
    run_id: UUID,
    answers: Sequence[str] = (),
    direction: int | None = None,
    *,
    by: str,
    ring: bool = True,
) -> None:
    """With no answers and no direction, the clarification is skipped. Directions count from 1."""
    with _waking(run_id, "clarification", ring) as (proposing, where):
        assert proposing.asked
        questions, directions = len(proposing.asked.questions), len(proposing.asked.directions)
        if len(answers) > questions:
            raise BadInput(f"answers: there are {len(answers)}, for {questions} questions.")
        if direction is not None and not 1 <= direction <= directions:
            offered = f"choose from 1 to {directions}" if directions else "none was offered"
            raise BadInput(f"direction: {offered}.")
        given = [typed("answers", each) for each in answers] + [""] * (questions - len(answers))
        entry = ClarificationAnswered(**where, answers=given, direction=direction, by=by)
        events.append(run_id, entry)


def choose_route(
    run_id: UUID, route: str, comment: str = "", *, by: str, ring: bool = True
) -> None:
    """`route` is a route's name, or its place in the list, from 1."""
    with _waking(run_id, "route", ring) as (proposing, where):
        names = {str(number): name for number, name in enumerate(proposing.routes, 1)}
        asked = route.strip().lower()
        if (name := names.get(asked, asked)) not in proposing.routes:
            offered = ", ".join(f"{number} ({name})" for number, name in names.items())
            raise BadInput(f"route: choose one of {offered}.")
        entry = RouteChosen(**where, route=name, comment=typed("comment", comment), by=by)
        events.append(run_id, entry)


def typed(name: str, text: str) -> str:
    if len(text) > MAX_REPLY_CHARACTERS:
        raise TooLarge(f"{name}: write at most {MAX_REPLY_CHARACTERS:,} characters.")
    return printable(text).strip()


@contextmanager
def _waking(run_id: UUID, wanted: str, ring: bool) -> Iterator[tuple[Proposing, dict[str, Any]]]:
    with transaction.atomic():
        # Of two replies at once, only one finds the run waiting.
        woken = Run.objects.filter(pk=run_id, status=Status.WAITING_INPUT).update(
            status=Status.QUEUED
        )
        state = state_of(run_id)
        if not (woken and state.waiting and state.waiting.wants == wanted):
            now = f"waits for a {state.waiting.wants}" if state.waiting else f"is {state.status}"
            raise Conflict(f"This run is not waiting for a {wanted}: it {now}.")
        yield state.proposing, {"step": state.waiting.step, "agent": state.waiting.agent}
        if ring:
            runs.enqueue(run_id)

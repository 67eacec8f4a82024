"""What a waiting run asks, as a terminal shows it, and the person's reply."""

import sys
from collections.abc import Callable
from functools import partial
from textwrap import indent
from uuid import UUID

from evidence.terminal import inert
from studio.answers.proposal_text import route_lines
from studio.log.state import RunState
from studio.prompts import joined, section
from studio.proposals import replies

Reply = Callable[..., None]  # takes `by` and `ring`


def shown(state: RunState) -> str:
    if state.waiting and state.waiting.wants == "route":
        return joined(
            *(
                f"Route {number}: {route.title}\n" + indent("\n".join(route_lines(route)), "  ")
                for number, route in enumerate(state.proposing.routes.values(), 1)
            )
        )
    asked = state.proposing.asked
    assert asked
    directions = [
        f"{number}. {each.title}: {each.why} ({'; '.join(p.title for p in each.papers[:3])})"
        for number, each in enumerate(asked.directions, 1)
    ]
    questions = [f"- {question}" for question in asked.questions]
    return joined(section("Questions", questions), section("Directions", directions))


def how_to_reply(run_id: UUID, state: RunState) -> str:
    routes = state.waiting and state.waiting.wants == "route"
    options = "--route N" if routes else "--answer TEXT … [--direction N], or with --skip"
    return f"The run waits for you: forge ask --resume {run_id} {options}"


def interview(run_id: UUID, state: RunState) -> Reply:
    """Raises EOFError if the person leaves."""
    print(f"\n{inert(shown(state))}\n", file=sys.stderr)
    if state.waiting and state.waiting.wants == "route":
        while not (route := _number("Route", len(state.proposing.routes))):
            pass
        return partial(replies.choose_route, run_id, str(route), _typed("A comment, or Enter:"))
    asked = state.proposing.asked
    assert asked
    answers = [_typed(f"{question} (Enter skips)") for question in asked.questions]
    offered = len(asked.directions)
    direction = _number("Direction (Enter skips)", offered) if offered else None
    return partial(replies.clarify, run_id, answers, direction)


def _typed(prompt: str) -> str:
    # Standard output holds only the result.
    print(inert(prompt), end=" ", file=sys.stderr, flush=True)
    return input().strip()


def _number(name: str, most: int) -> int | None:
    while (text := _typed(f"{name}, 1 to {most}:")) not in ("", *map(str, range(1, most + 1))):
        pass
    return int(text) if text else None

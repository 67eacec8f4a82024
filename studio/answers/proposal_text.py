"""The parts of a proposal run that code words: what it waits for, the plan, panel and results."""

import shlex
from collections.abc import Iterable
from typing import Any

from studio.answers.markup import escaped, web_address
from studio.log.proposing import Paper, Proposing, Round, RouteProposed
from studio.log.state import RunState
from studio.prompts import joined


def warnings(proposing: Proposing) -> list[str]:
    if not proposing.rounds:
        return []
    last = proposing.rounds[-1]
    standing = {
        "accept": "",
        "revise": "The panel still asks for changes.",
        "reject": "The panel rejected this proposal.",
        None: "The panel did not decide on this version.",
    }[last.decided.decision if last.decided else None]
    unverified = "This proposal is UNVERIFIED: it is a model's work, and no experiment's result."
    return [unverified, standing, *last.proposal.problems]


def waiting(state: RunState) -> dict[str, Any] | None:
    """What the run asks of a person, as the API gives it."""
    if not state.waiting:
        return None
    asked = state.proposing.asked if state.waiting.wants == "clarification" else None
    directions = [
        {
            "title": each.title,
            "why": each.why,
            "papers": [paper.model_dump(include={"title", "url", "year"}) for paper in each.papers],
        }
        for each in (asked.directions if asked else ())
    ]
    routes = [
        {"route": name, **route.model_dump(exclude={"step", "agent", "quotes"})}
        | {"quotes": [state.quotes[quote].text for quote in route.quotes]}
        for name, route in state.proposing.routes.items()
    ]
    return {
        "wants": state.waiting.wants,
        "questions": asked.questions if asked else [],
        "directions": directions,
        "routes": [] if asked else routes,
    }


def around(rationale: str, proposing: Proposing) -> str:
    last = proposing.rounds[-1]
    written = last.proposal
    hints = {
        "Repository": written.repository,
        "Command": shlex.join(written.run_argv),
        "Output": f"{written.metric_artifact_path} {written.metric_json_pointer}".strip(),
    }
    return joined(
        _part("Hypothesis", escaped(written.hypothesis)),
        _part("Rationale", rationale),
        _part("Experiment", joined(escaped(written.objective), _listed(written.plan.lines))),
        _part("Suggestions, never run", _listed(f"{k}: {v}" for k, v in hints.items() if v)),
        _part("Panel", _panel(last)),
        _part("Literature", "\n".join(map(_paper, proposing.papers))),
    )


def route_lines(route: RouteProposed) -> list[str]:
    risk = [f"Risk: {route.risk}"] if route.risk else []
    return [route.hypothesis, *route.plan.lines, *risk, *route.problems]


def results(missions: list[dict[str, Any]]) -> str:
    parts = []
    for mission in missions:
        head = f"Mission {mission['mission_id']}, confirmed by {mission['confirmed_by']}."
        claims = [
            f"{claim['name']}: {claim['value_text'] or 'no number'}; needed: {claim['condition']}"
            for claim in (mission["claims"] if mission["verdict"] else ())
        ]
        cautions = [caution["message"] for caution in mission["cautions"]]
        standing = mission["verdict"] or mission["status"]
        line = f"**{standing}** {escaped(head)} {escaped(mission['message'])}".strip()
        parts += [line, _listed([*claims, *cautions])]
    scope = (
        "A verdict is about the confirmed spec's numbers. It does not mean that the hypothesis or "
        "the method is right."
    )
    return _part("Results from Forge", joined(*parts, scope)) if missions else ""


def _part(title: str, body: str) -> str:
    return joined(f"## {title}", body) if body else ""


def _listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escaped(line)}" for line in lines)


def _panel(last: Round) -> str:
    cards = [last.cards[name] for name in sorted(last.cards)] + list(filter(None, [last.rebuttal]))
    reviews = [
        f"{card.agent}{', second round' * card.second_round} ({card.score} of 10): {card.summary}"
        for card in cards
    ]
    if not (decided := last.decided):
        return _listed(reviews)
    return joined(
        f"**{decided.decision.capitalize()}.** {escaped(decided.summary)}",
        _listed([*reviews, *(f"To change: {change}" for change in decided.changes)]),
    )


def _paper(paper: Paper) -> str:
    title = escaped(paper.title + (f" ({paper.year})" if paper.year else ""))
    code = "".join(f", code: <{web_address(url)}>" for url in paper.code_urls[:1])
    return f"- {'**RETRACTED** ' * bool(paper.retracted)}{title} <{web_address(paper.url)}>{code}"

"""The router seats the experts, each reviews alone, and the chair decides."""

from statistics import mean
from typing import Annotated

from pydantic import BeforeValidator, Field

from studio.engine.step import Result, Step
from studio.llm.caller import CallFailed
from studio.llm.shapes import Line, Shape, at_most
from studio.log.proposing import Card, Decision, PanelDecided, PanelDisagreed, PanelRouted, Round
from studio.prompts import fenced, joined, section
from studio.roles import briefing, notes

MIN_SEATS, MAX_SEATS = 3, 5
DISAGREEMENT = 3  # points between the highest score and the lowest
PASS_MARK = 6
Points = Annotated[list[Line], at_most(6)]

_SEATS = """Choose two to four of the experts for this proposal. A devil's advocate always sits.
Reply in JSON: {"experts": [{"name": "as listed", "reason": "why this proposal needs them"}]}"""
_CARD = f"""Review the proposal against the passages. Copy quotes word for word: code looks each \
one up. {briefing.MANNER}
Reply in JSON: {{"strengths": ["…"], "concerns": ["…"], {briefing.QUOTES_FORM}, "summary": "two \
sentences", "score": a whole number from 1 (unsound) to 10 (ready to run)}}"""
_DECISION = f"""Weigh the reviews by their arguments, not by their scores alone. Revise means that \
the proposal can be mended, and reject that it cannot. {briefing.MANNER}
Reply in JSON: {{"summary": "a paragraph", "changes": ["what must change"], "decision": "accept, \
revise or reject"}}"""


class Seat(Shape):
    name: Line
    reason: Line = ""


class Seats(Shape):
    experts: Annotated[list[Seat], at_most(MAX_SEATS)]


class Review(Shape):
    strengths: Points = []
    concerns: Points = []
    quotes: briefing.Quotes = []
    summary: briefing.Paragraph
    score: int = Field(json_schema_extra={"enum": list(range(1, 11))})

    def check(self) -> None:
        if not 1 <= self.score <= 10:
            raise ValueError("the score must be from 1 to 10")


class MetaReview(Shape):
    summary: briefing.Paragraph
    changes: Points = []
    decision: Annotated[Decision, BeforeValidator(lambda word: str(word).strip().lower())]


def _open_round(step: Step) -> Round | None:
    """None if no proposal was written, or none since the last decision."""
    last = next(reversed(step.state.proposing.rounds), None)
    return last if last and (not last.decided or last.decided.step == step.id) else None


async def seat(step: Step) -> Result:
    if not (current := _open_round(step)):
        return Result()
    after = [step.team.agent(name) for name in step.team.after(step.agent.name)]
    devils = {agent.name: "Always included." for agent in after if agent.role == "devil"}
    experts = {agent.name: agent.prompt for agent in after if agent.role == "expert"}
    rounds, forked = step.state.proposing.rounds, step.state.forked
    # A revision goes back to those who asked for it.
    if len(rounds) > 1 and rounds[-2].panel and not (forked and forked.at == step.id):
        step.journal.write(rounds[-2].panel.model_copy(update=step.where))
        return Result()
    chosen, failure = await _chosen(step, current, experts)
    chosen = dict(list(chosen.items())[: MAX_SEATS - len(devils)])
    spare = [name for name in experts if name not in chosen]
    if added := spare[: max(MIN_SEATS - len(devils) - len(chosen), 0)]:
        reason = failure or "the router named too few of the experts"
        briefing.fall_back(step, "the router's choice", ", ".join(added), reason)
    seats = chosen | dict.fromkeys(added, "Seated by default.") | devils
    step.journal.write(PanelRouted(**step.where, experts=seats, fallback=bool(added)))
    return Result()


async def _chosen(
    step: Step, current: Round, experts: dict[str, str]
) -> tuple[dict[str, str], str]:
    listed = section("Experts", [f"{name}: {prompt}" for name, prompt in experts.items()])
    prompt = joined(briefing.task(step), briefing.under_review(step, current.proposal), listed)
    try:
        seats = await step.caller.json(step.call("seats", _SEATS, prompt), Seats)
    except CallFailed as failure:
        return {}, str(failure)
    named = {each.name.strip().lower(): briefing.plain(step, each.reason) for each in seats.experts}
    return {
        name: why or "No reason was given." for name, why in named.items() if name in experts
    }, ""


async def review(step: Step) -> Result:
    current = _open_round(step)
    if not (current and current.panel and step.agent.name in current.panel.experts):
        return Result()
    return Result(await _review(step, current, ""))


async def _review(step: Step, current: Round, others: str) -> str:
    """What was lost. Only the devil's second round is given `others`."""
    proposal = current.proposal
    focus = " ".join([proposal.hypothesis, *dict(proposal.plan).values(), step.agent.prompt])
    prompt = joined(
        await briefing.passages(step, focus),
        briefing.task(step),
        briefing.under_review(step, proposal),
        others,
    )
    try:
        given = await step.caller.json(step.call("review", _CARD, prompt), Review, Review.check)
    except CallFailed as failure:
        return f"{step.agent.name} gave no {'second ' * bool(others)}review. {failure}"
    step.journal.write(
        Card(
            **step.where,
            score=given.score,
            summary=briefing.plain(step, given.summary),
            strengths=briefing.points(step, given.strengths),
            concerns=briefing.points(step, given.concerns),
            quotes=await briefing.noted(step, given.quotes),
            second_round=bool(others),
        )
    )
    return ""


async def decide(step: Step) -> Result:
    if not (current := _open_round(step)):
        return Result()
    if not (cards := sorted(current.cards.values(), key=lambda card: card.agent)):
        return Result("The proposal was not reviewed.")
    losses = [await _second_round(step, current, cards)]
    prompt = joined(
        briefing.task(step),
        briefing.under_review(step, current.proposal),
        _reviews(step, [*cards, *filter(None, [current.rebuttal])]),
    )
    try:
        meta = await step.caller.json(step.call("decision", _DECISION, prompt), MetaReview)
    except CallFailed as failure:
        briefing.fall_back(step, "a meta-review", "the mean score", failure)
        losses.append(f"There is no meta-review, so the mean score decided. {failure}")
        meta = _by_score(cards)
    # No opinion outweighs the rules.
    problems = current.proposal.problems
    decision = "revise" if problems and meta.decision == "accept" else meta.decision
    summary, changes = briefing.plain(step, meta.summary), briefing.points(step, meta.changes)
    step.journal.write(
        PanelDecided(**step.where, decision=decision, summary=summary, changes=problems + changes)
    )
    return Result(" ".join(filter(None, losses)), send_back=decision == "revise")


async def _second_round(step: Step, current: Round, cards: list[Card]) -> str:
    spread = max(card.score for card in cards) - min(card.score for card in cards)
    devil = next((agent for agent in step.team.agents if agent.role == "devil"), None)
    if spread <= DISAGREEMENT or not devil:
        return ""
    step.journal.write(PanelDisagreed(**step.where, spread=spread, threshold=DISAGREEMENT))
    asked = "The panel disagrees. Test the arguments on both sides, and say which fail."
    others = joined(_reviews(step, cards), asked)
    return await _review(step.inner("second-round", devil), current, others)


def _reviews(step: Step, cards: list[Card]) -> str:
    shown = []
    for card in cards:
        lines = [card.summary, *(f"+ {s}" for s in card.strengths)]
        lines += [f"- {concern}" for concern in card.concerns]
        label = f"{card.agent}{', second round' * card.second_round}: {card.score} of 10"
        quotes = [step.state.quotes[name] for name in card.quotes]
        shown += [fenced("board", "\n".join(lines), label), *notes.listed(step.state, quotes, 400)]
    return section("Reviews", shown)


def _by_score(cards: list[Card]) -> MetaReview:
    score = mean(card.score for card in cards)
    return MetaReview(
        summary=f"The mean score is {score:.1f} of 10.",
        changes=[concern for card in cards for concern in card.concerns[:2]],
        decision="accept" if score >= PASS_MARK else "revise",
    )

"""Writes the chosen route out as a proposal, and revises it when the panel sends it back."""

from contextlib import suppress
from typing import Annotated

from studio.answers.checking import objections_to
from studio.answers.drafts import tidied
from studio.engine.step import Result, Step
from studio.llm.caller import CallFailed
from studio.llm.shapes import Line, at_most
from studio.log import entries as log
from studio.log.proposing import Proposed, Round, RouteProposed
from studio.prompts import fenced, joined, section
from studio.proposals import rules
from studio.roles import briefing, notes
from studio.roles.routes import Hypothesis
from studio.roles.writer import check_draft
from studio.tools.code_links import code_links
from studio.tools.reader import one_line

_FORM = f"""In the rationale, end each sentence that states a fact with its quotes' ids, like \
this [Q1], and keep figures as the quote has them: code checks each one. The repository is one of \
those listed, or empty. Leave empty any suggestion that you have no ground for. {briefing.MANNER}
Reply in JSON: {{"hypothesis": "one falsifiable sentence", {briefing.PLAN_FORM}, "objective": \
"what the experiment does", "rationale": "a paragraph on what is known", "repository": "", \
"run_argv": ["a command", "word by word, with no shell"], "metric_artifact_path": "the JSON file \
that it writes", "metric_json_pointer": "/the_metric", "allowed_change_paths": ["files that a \
repair may change"]}}"""


class Written(Hypothesis):
    objective: briefing.Paragraph = ""
    rationale: Annotated[str, at_most(characters=3000)] = ""
    repository: Line = ""
    run_argv: Annotated[list[Line], at_most(64)] = []
    metric_artifact_path: Line = ""
    metric_json_pointer: Line = ""
    allowed_change_paths: Annotated[list[Line], at_most(20)] = []


async def propose(step: Step) -> Result:
    proposing = step.state.proposing
    if not proposing.chosen:
        return Result("There is no route to write a proposal from.")
    route, lost = proposing.routes[proposing.chosen.route], ""
    # A resumed step must not take its own version for the one that was sent back.
    earlier = [each for each in proposing.rounds if each.proposal.step != step.id]
    prompt = joined(
        _grounds(step, route),
        section("The user's comment on it", filter(None, [proposing.chosen.comment])),
        _revision(step, earlier[-1]) if earlier else "",
    )
    try:
        written = await _write(step, prompt)
    except CallFailed as failure:
        if earlier:
            return Result(f"The revision was not written. {failure}")
        briefing.fall_back(step, "a proposal", "the chosen route", failure)
        written = Written.model_validate(route.model_dump(include={"hypothesis", "plan"}))
        lost = f"The proposal is only the chosen route. {failure}"
    await check_draft(step, tidied(written.rationale, step.state))
    step.journal.write(_proposed(step, written))
    return Result(lost)


async def _write(step: Step, prompt: str) -> Written:
    async def ask(name: str, text: str) -> Written:
        call = step.call(name, _FORM, text)
        return await step.caller.json(call, Written, lambda reply: reply.check(step))

    written = await ask("proposal", prompt)
    if problems := rules.problems_of(written.plan.tidied(step)):
        step.journal.write(log.Retry(**step.where, what="the plan", reason=" ".join(problems)))
        faults = joined(fenced("draft", written.model_dump_json()), section("Mend this", problems))
        with suppress(CallFailed):  # Then the first version stands, with its problems named.
            return await ask("mended", joined(prompt, faults))
    return written


def _repositories(step: Step) -> dict[str, str]:
    """Each address, and where it was found."""
    papers = [paper for paper in step.state.proposing.papers if not paper.retracted]
    found = {url: paper.title for paper in reversed(papers) for url in paper.code_urls}
    chosen = step.state.proposing.chosen
    own = code_links(f"{briefing.task(step)} {chosen.comment if chosen else ''}")
    return found | dict.fromkeys(own, "the user")


def _grounds(step: Step, route: RouteProposed) -> str:
    state = step.state
    quotes = sorted(state.quotes.values(), key=lambda quote: quote.id not in route.quotes)
    links = [fenced("source", url, f"from {by[:80]}") for url, by in _repositories(step).items()]
    lines = [route.hypothesis, *route.plan.lines, f"Risk: {route.risk}"]
    return joined(
        section("Quotes", notes.listed(state, quotes, step.agent.source_tokens)),
        section("Repositories", links),
        briefing.task(step),
        section("The chosen route", [fenced("draft", "\n".join(lines))]),
    )


def _revision(step: Step, last: Round) -> str:
    draft = [each for each in step.state.drafts if each.step == last.proposal.step][-1]
    unsupported = [
        f"{sentence.text} → {' '.join(objections)}"
        for sentence in draft.sentences
        if (objections := objections_to(sentence, step.state))
    ]
    fields = last.proposal.model_dump_json(exclude={"step", "agent", "problems"})
    asked = [last.decided.summary, *last.decided.changes] if last.decided else []
    return joined(
        section("Your last version", [fenced("draft", f"{fields}\nRationale: {draft.text}")]),
        section("The panel sends it back", [fenced("board", "\n".join(asked))]),
        section("These sentences are not supported", unsupported),
        "Give the whole proposal again, revised.",
    )


def _proposed(step: Step, written: Written) -> Proposed:
    asked = one_line(written.repository).rstrip("/").removesuffix(".git")
    repository = {url.lower(): url for url in _repositories(step)}.get(asked.lower(), "")
    if asked and not repository:
        briefing.fall_back(step, "a repository", "none", "no paper that was found links to it")
    plan, paths = written.plan.tidied(step), map(one_line, written.allowed_change_paths[:20])
    return Proposed(
        **step.where,
        hypothesis=briefing.plain(step, written.hypothesis),
        objective=briefing.plain(step, written.objective),
        plan=plan,
        problems=rules.problems_of(plan),
        repository=repository,
        run_argv=rules.usable_argv([one_line(word, 1000) for word in written.run_argv]),
        metric_artifact_path=rules.usable_path(one_line(written.metric_artifact_path)),
        metric_json_pointer=rules.usable_pointer(one_line(written.metric_json_pointer)),
        allowed_change_paths=list(filter(None, map(rules.usable_path, paths))),
    )

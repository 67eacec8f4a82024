"""A fork is a new run whose log begins with the work that does not depend on one step."""

from collections.abc import Iterator
from uuid import UUID

from django.db import transaction

from evidence import events
from evidence.errors import BadInput
from evidence.events import Entry
from studio import runs
from studio.log import entries as log
from studio.log.state import logged, state_of
from studio.models import Run
from studio.proposals.replies import typed
from studio.teams.schema import Team

# The calls stay in the parent's log, so that what they cost is counted once.
_PAID_FOR = (log.ModelStarted, log.ModelWrote, log.ModelFinished, log.Retry)


def steps_of(run_id: UUID) -> list[str]:
    """Where the run can be forked."""
    return [event.data["step"] for event in events.after(run_id).filter(kind=log.StepStarted.kind)]


def fork(run_id: UUID, step: str, instruction: str = "", *, ring: bool = True) -> Run:
    """`step` is such as `writer.2`; an agent's name alone means its first visit."""
    step, instruction = step.strip().lower(), typed("instruction", instruction)
    step += "" if "." in step else ".1"
    if step not in (steps := steps_of(run_id)):
        raise BadInput(f"step: this run's steps are {', '.join(steps) or 'none yet'}.")
    created = state_of(run_id).created
    kept = [entry for _, entry, _ in logged(run_id) if entry and not isinstance(entry, _PAID_FOR)]
    reused = _independent_of(step, kept)
    team = _instructed(created.team, step.partition(".")[0], instruction)
    with transaction.atomic():
        run = runs.create(created.question, team, max_cost_usd=created.max_cost_usd)
        forked = log.RunForked(parent=run_id, at=step, instruction=instruction, reused=reused)
        for entry in (forked, *_work_of(reused, kept)):
            events.append(run.id, entry)
        if ring:
            runs.enqueue(run.id)
    return run


def _instructed(team: Team, name: str, instruction: str) -> Team:
    added = f"\nThe user's instruction, which comes first: {instruction}" if instruction else ""
    agents = tuple(
        agent.model_copy(update={"prompt": agent.prompt + added}) if agent.name == name else agent
        for agent in team.agents
    )
    return team.model_copy(update={"agents": agents})


def _independent_of(step: str, entries: list[Entry]) -> list[str]:
    """The finished steps that no chain of handoffs reaches from `step`."""
    redone, reached, reused = {step}, set(), []
    for entry in entries:
        if isinstance(entry, log.Handoff) and entry.step in redone:
            reached.add(entry.target)
        elif isinstance(entry, log.StepStarted) and entry.agent in reached:
            redone.add(entry.step)
        elif isinstance(entry, log.StepFinished) and entry.step not in redone:
            reused.append(entry.step)
    return reused


def _work_of(steps: list[str], entries: list[Entry]) -> Iterator[Entry]:
    def kept(entry: Entry) -> bool:
        return isinstance(entry, log.StepEntry) and entry.step.partition("/")[0] in steps

    # A quote is logged once, by the first of the agents that found it.
    shared = {name for entry in filter(kept, entries) for name in getattr(entry, "quotes", ())}
    last = max((at for at, entry in enumerate(entries) if kept(entry)), default=0)
    for at, entry in enumerate(entries):
        if isinstance(entry, log.SourceRead):
            wanted = at < last or entry.form == "file"
        elif isinstance(entry, log.QuoteNoted):
            wanted = kept(entry) or entry.id in shared
        else:
            wanted = kept(entry) and not isinstance(entry, log.RunWaiting)
        if wanted:
            yield entry

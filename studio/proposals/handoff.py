"""The one door from Studio to Forge. The spec is the person's; the proposal adds nothing to it."""

from typing import Any, NamedTuple
from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction

from evidence import documents
from evidence.errors import BadInput
from evidence.fields import validate
from evidence.frozen import parse_spec
from evidence.spec import Budget, ChangeBudget
from missions import drafts, pinning, submission
from missions.models import Attempt
from missions.reach import Reach, quiet
from studio.log.state import state_of
from studio.proposals.contracts import ResearchProposal
from studio.proposals.document import has_proposal, proposal_of
from studio.proposals.models import Confirmation


class Prepared(NamedTuple):
    proposal: ResearchProposal
    pinned: pinning.Pinned
    text: str
    run_id: UUID | None


def prepare(proposal: Any, completion: Any) -> Prepared:
    """The slow half, which writes nothing. `completion` is a frozen spec."""
    accepted = validate(ResearchProposal, proposal, "proposal")
    if not isinstance(completion, dict):
        raise BadInput("completion: expected a whole spec, as a mapping of fields.")
    spec = {"schema_version": 1} | completion
    _refuse_gaps(spec)
    with pinning.naming("completion"):
        drafts.refuse_draft(spec)
        pinned = pinning.pin(spec, Reach.server(), quiet)
    return Prepared(accepted, pinned, documents.dump_json(spec), _own_run(accepted))


@transaction.atomic
def confirm(prepared: Prepared, user: User, *, ring: bool = True) -> Attempt:
    """Starts the mission, and records `user` as having confirmed it."""
    proposal, pinned, text, run_id = prepared
    attempt = submission.submit(
        pinned, text, ring=ring, proposal_id=proposal.proposal_id, created_by=user
    )
    Confirmation.objects.create(
        mission=attempt.task.mission,
        run_id=run_id,
        proposal=proposal.model_dump(),
        confirmed_by=user,
    )
    return attempt


def hand_off(proposal: Any, completion: Any, user: User, *, ring: bool = True) -> Attempt:
    return confirm(prepare(proposal, completion), user, ring=ring)


def _refuse_gaps(spec: dict[str, Any]) -> None:
    """Elsewhere v2 has defaults for the time-out and the budgets. Here a person states them."""
    needed = {"execution": ["timeout_seconds"], "budget": list(Budget.model_fields)}
    if spec.get("mode") == "repair":
        needed["change_budget"] = list(ChangeBudget.model_fields)
    problems = [
        f"{group}.{name}: this field is required."
        for group, names in needed.items()
        if spec["schema_version"] == 2 and isinstance(given := spec.get(group) or {}, dict)
        for name in names
        if given.get(name) is None  # A null would take the default too.
    ]
    try:
        parse_spec(spec)
    except BadInput as error:
        # A draft's loose forms get their own advice, once nothing else is missing.
        if problems or not drafts.take_loose_forms(spec).fields:
            problems = [*str(error).splitlines(), *problems]
    if problems:
        raise BadInput("\n".join(f"completion.{problem}" for problem in problems))


def _own_run(proposal: ResearchProposal) -> UUID | None:
    """A result is shown on a run only if it was obtained for that run's own hypothesis."""
    try:
        run_id = UUID(proposal.studio_run_id)
    except ValueError:
        return None
    if not has_proposal(state := state_of(run_id)):
        return None
    own = proposal_of(run_id, state)
    same = (own.proposal_id, own.hypothesis) == (proposal.proposal_id, proposal.hypothesis)
    return run_id if same else None

"""New missions from the pins of an old one. Nothing is fetched or resolved again."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evidence import documents
from evidence.claims import Quote
from evidence.errors import Conflict
from evidence.frozen import parse_spec
from missions import submission
from missions.models import Mission
from missions.pinning import Pinned

if TYPE_CHECKING:
    from django.contrib.auth.models import User


def _pins(mission: Mission) -> Pinned:
    quotes = {name: quote and Quote(**quote) for name, quote in mission.quotes.items()}
    return Pinned(
        mission.frozen_spec, mission.spec, mission.title, mission.source, mission.image, quotes
    )


def rerun(mission: Mission, user: "User") -> Mission:
    fields = {"created_by": user, "replay_of": mission.replay_of}
    attempt = submission.submit(_pins(mission), mission.submitted_spec, ring=True, **fields)
    return attempt.task.mission


def repairable(mission: Mission) -> bool:
    # A replay's source is only what its bundle says it is, so no mission of ours starts from it.
    return mission.fault == "experiment" and not mission.replay_of


def repair(mission: Mission, user: "User", allowed_paths: list[str], rounds: int) -> Mission:
    if not repairable(mission):
        raise Conflict("Only a mission that failed through its own code can be repaired.")
    budget = {"allowed_paths": allowed_paths, "max_candidate_runs": rounds}
    document = mission.spec.model_dump(exclude_none=True)
    spec = parse_spec(document | {"mode": "repair", "change_budget": budget})
    frozen = documents.dump_json(spec.model_dump(exclude_none=True))
    pinned = replace(_pins(mission), spec=spec, frozen_spec=frozen)
    return submission.submit(pinned, frozen, ring=True, created_by=user).task.mission

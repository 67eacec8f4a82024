"""Asks the engine for a diff, a bounded number of times."""

import logging
import shlex
from dataclasses import replace

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils.module_loading import import_string

from evidence import events, store
from evidence.errors import BadInput, Refusal
from evidence.git_objects import SYMLINK
from evidence.leases import Lease
from evidence.patches.diffs import TouchesTheResult, as_bytes, as_text, is_allowed
from missions import lifecycle, sources
from missions.events import EngineAnswered
from missions.models import Attempt, Mission, WorkStatus
from missions.repair import approvals, rounds
from missions.repair.engine import Case, Suggestion

TRIES = 3
MAX_FILES_BYTES = 200_000
logger = logging.getLogger(__name__)


def case_for(mission: Mission) -> Case:
    spec, budget = mission.spec, mission.spec.change_budget
    logs = rounds.failing_logs(mission)
    command = shlex.join(spec.execution.run_argv)
    clues = command + "".join(logs.values())
    files, room = {}, MAX_FILES_BYTES
    with sources.snapshot(mission.source) as snapshot:
        allowed = [
            path
            for path, entry in snapshot.files.items()
            if is_allowed(path, budget.allowed_paths) and entry.mode != SYMLINK
        ]
        # A committed copy of a declared output would give the expected values away.
        for path in sorted(
            set(allowed) - set(spec.outputs),
            key=lambda path: (path.rpartition("/")[2] not in clues, snapshot.size(path), path),
        ):
            if snapshot.size(path) <= room and b"\0" not in (content := snapshot.content(path)):
                files[path] = as_text(content)
                room -= len(content) + len(path)
    earlier = mission.approvals.filter(status="APPROVED").last()
    return Case(
        command=command,
        crashed=not rounds.last_run_was_clean(mission),
        logs=logs,
        files=files,
        allowed_paths=budget.allowed_paths,
        max_files=budget.max_files,
        max_changed_lines=budget.max_changed_lines,
        max_cost_usd=0,
        earlier_diff=as_text(store.read_bytes(earlier.action_hash)) if earlier else "",
    )


def _ask(case: Case) -> Suggestion:
    try:
        return import_string(settings.FORGE_PATCH_ENGINE)(case)
    except Refusal as refusal:
        return Suggestion("", str(refusal), "", 0)
    except Exception:
        logger.exception("The patch engine failed")
        return Suggestion("", "It failed; the log says why.", "", 0)


def propose(attempt: Attempt, lease: Lease) -> None:
    """Ends with the mission waiting: for a decision, or else for a person's diff."""
    mission = attempt.task.mission
    case, offer, why = case_for(mission), None, ""
    for _ in range(TRIES):
        left = mission.spec.budget.max_cost_usd - mission.cost_usd
        if left <= 0:
            why = "budget.max_cost_usd is used up."
            break
        lease.write()
        suggestion = _ask(replace(case, max_cost_usd=left))
        _charge(mission, suggestion)
        if not suggestion.diff:
            why = suggestion.reason
            break
        try:
            offer = approvals.screened(
                mission, as_bytes(suggestion.diff), suggestion.reason, suggestion.author
            )
            break
        except BadInput as refusal:
            why = f"Its last diff was refused: {refusal}"
            secret = isinstance(refusal, TouchesTheResult)
            told = "Mend the code; do not write results into it." if secret else str(refusal)
            case = replace(case, refused_diff=suggestion.diff, refusal=told)
    with transaction.atomic():
        lifecycle.hold(attempt, lease)
        outcome, code = (WorkStatus.SUCCEEDED, "") if offer else (WorkStatus.FAILED, "NO_DIFF")
        lifecycle.finish(attempt, lease, outcome, code, "" if offer else why)
        if offer:
            approvals.request(mission, offer)
        else:
            rounds.wait_for_a_diff(mission, f"The engine gave no usable diff. {why}")


@transaction.atomic
def _charge(mission: Mission, suggestion: Suggestion) -> None:
    """Not guarded by the lease: money that was spent counts, whoever has the attempt now."""
    mission.cost_usd += suggestion.cost_usd
    bound = {"cost_is_bound": True} if suggestion.cost_is_bound else {}
    Mission.objects.filter(pk=mission.pk).update(
        cost_usd=F("cost_usd") + suggestion.cost_usd, **bound
    )
    cost = None if suggestion.cost_is_bound else suggestion.cost_usd
    events.append(mission.pk, EngineAnswered(author=suggestion.author, cost_usd=cost))

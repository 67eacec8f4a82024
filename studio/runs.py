"""Starting, claiming and cancelling runs: what the command, the API and the worker all call."""

import math
from collections.abc import Sequence
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evidence import doorbell, events, leases, store
from evidence.errors import BadInput, Conflict, TooLarge
from studio.llm.prices import Prices
from studio.llm.routes import routes_for
from studio.log import entries as log
from studio.models import RUNNABLE, UNFINISHED, Run, Status
from studio.teams.schema import Team
from studio.tools.library import described, source_entry
from studio.tools.reader import Snapshot, printable

MAX_QUESTION_CHARACTERS = 8000
MAX_FILES = 20


def create(
    question: str, team: Team, files: Sequence[Snapshot] = (), max_cost_usd: float | None = None
) -> Run:
    """Refuses now, before there is a run, whatever is sure to stop it later."""
    question = printable(question).strip()
    cap = settings.FORGE_RUN_COST_USD if max_cost_usd is None else max_cost_usd
    if not question:
        raise BadInput("question: it is empty.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise TooLarge(
            f"question: it has more than {MAX_QUESTION_CHARACTERS:,} characters. "
            "Attach long text as a file."
        )
    if len(files) > MAX_FILES:
        raise TooLarge(f"files: a run takes at most {MAX_FILES}.")
    if not 0 < cap < math.inf:
        raise BadInput("max_cost_usd: it must be a number above 0.")
    for agent in team.agents:
        routes_for(agent)
    Prices()
    stored = {store.put_bytes(file.text.encode()).sha256: file for file in files}
    with transaction.atomic():
        run = Run.objects.create(question=question, level=team.name)
        seconds = settings.FORGE_RUN_SECONDS
        events.append(
            run.id,
            log.RunCreated(question=question, team=team, max_cost_usd=cap, max_seconds=seconds),
        )
        for number, (sha256, file) in enumerate(stored.items(), 1):
            events.append(run.id, source_entry(number, "file", described(file), sha256))
    return run


def runnable() -> QuerySet[Run]:
    return Run.objects.filter(status__in=RUNNABLE)


def claim(run_id: UUID) -> leases.Lease | None:
    return leases.claim(runnable(), run_id, status=Status.RUNNING)


def enqueue(run_id: UUID) -> None:
    from studio.tasks import run_research

    doorbell.ring(run_research, run_id, "studio")


@transaction.atomic
def cancel(run_id: UUID) -> None:
    """Takes the lease away, so the worker can write no more; the event wakes it."""
    unfinished = Run.objects.filter(pk=run_id, status__in=UNFINISHED)
    status = Status.CANCELLED
    if not unfinished.update(status=status, finished_at=timezone.now(), lease_expires_at=None):
        raise Conflict("This run has already ended.")
    events.append(run_id, log.RunFinished(status=status, message="The run was cancelled."))

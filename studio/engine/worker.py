"""Carries a claimed run to its end, in a Celery worker or in `forge ask`."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from django.db import transaction
from django.utils import timezone

from evidence import events
from evidence.errors import Refusal
from evidence.events import Entry
from evidence.leases import Lease, LeaseLost, renewing
from studio.engine.graph import walk
from studio.engine.step import WaitsForPerson
from studio.llm.caller import Caller
from studio.log import entries as log
from studio.log.journal import RunJournal
from studio.log.state import RunState, state_of
from studio.models import Status
from studio.threads import in_thread

MAX_RESUMPTIONS = 5
logger = logging.getLogger(__name__)


def work(lease: Lease, listener: Callable[[Entry], None] = lambda entry: None) -> None:
    """Returns at once, having written nothing more, if the run is cancelled or taken over."""
    state = state_of(lease.pk)
    with suppress(LeaseLost), renewing(lease):
        journal = RunJournal(state, lease, listener)
        try:
            journal.write(log.RunStarted(resumed=state.working))
            stopped = asyncio.run(_until_stopped(journal))
        finally:
            journal.close()
        journal.ended.result()
        if isinstance(stopped, log.RunWaiting):
            with transaction.atomic():
                lease.release(status=Status.WAITING_INPUT)
                events.append(lease.pk, stopped)
            return
        status = _status(state, stopped)
        with transaction.atomic():
            lease.release(status=status, finished_at=timezone.now())
            events.append(lease.pk, log.RunFinished(status=status, message=stopped))


def _status(state: RunState, stopped: str) -> Status:
    if not state.drafts:
        return Status.FAILED
    cites = any(sentence.quotes for sentence in state.drafts[-1].sentences)
    return Status.SUCCEEDED if cites and not (stopped or state.losses) else Status.DEGRADED


async def _until_stopped(journal: RunJournal) -> str | log.RunWaiting:
    """Why the run stopped early, if it did."""
    state, limit = journal.state, journal.state.created.max_seconds
    if state.resumptions > MAX_RESUMPTIONS:
        return f"The run was interrupted {state.resumptions} times, and has been given up."
    walking = asyncio.create_task(_walk(journal))
    ended = asyncio.wrap_future(journal.ended)
    left = max(limit - state.worked_seconds, 0)
    try:
        either: list[asyncio.Future[Any]] = [walking, ended]
        await asyncio.wait(either, timeout=left, return_when=asyncio.FIRST_COMPLETED)
        if walking.done():
            return walking.result()
        return f"The run reached its deadline of {limit:g} s (FORGE_RUN_SECONDS)."
    finally:
        if not ended.cancel():
            ended.exception()  # `work` raises it


async def _walk(journal: RunJournal) -> str | log.RunWaiting:
    try:
        caller = Caller(journal, journal.state.created.max_cost_usd)
        warming = asyncio.create_task(_warm_up(caller))
        try:
            await walk(journal, caller)
        finally:
            warming.cancel()
            await caller.close()
    except WaitsForPerson as waits:
        return waits.entry
    except Refusal as refusal:
        return str(refusal)
    except Exception as error:
        logger.exception("A Studio run failed")
        return f"A fault in Research Forge stopped the run ({type(error).__name__})."
    return ""


async def _warm_up(caller: Caller) -> None:
    """Load the readers while the first model call is out, and not in its way."""
    await caller.under_way()
    for name in ("missions.downloads.transport", "trafilatura", "bm25s"):
        await in_thread(import_module, name)

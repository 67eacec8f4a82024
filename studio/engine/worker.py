"""Carries a claimed run to its end, in a Celery worker or in `forge ask`."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from evidence import events, locks
from evidence.errors import Outage, Refusal
from evidence.events import Entry
from evidence.leases import Lease, LeaseLost, renewing
from evidence.models import DeadLetter
from studio.engine.graph import walk
from studio.engine.step import WaitsForPerson
from studio.llm.caller import Caller
from studio.log import entries as log
from studio.log.journal import RunJournal
from studio.log.state import RunState, state_of
from studio.models import Status
from studio.services import redacted
from studio.threads import in_thread
from studio.tools.reader import one_line

MAX_RESUMPTIONS = 5
# The database or the store is out. That says nothing about the run, so it must not end it.
OUTAGES = (OperationalError, InterfaceError, OSError, Outage)
OUTAGE_PAUSES_SECONDS = (0.25, 0.5, 1, 2, 2, 4, 4, 8, 8, 15, 15)
logger = logging.getLogger(__name__)


class Stop(NamedTuple):
    early: str = ""  # why, if the run did not reach its end
    our_fault: bool = False


def work(lease: Lease, listener: Callable[[Entry], None] = lambda entry: None) -> None:
    """Returns at once, having written nothing more, if the run is cancelled or taken over."""
    outage = ""
    with suppress(LeaseLost), renewing(lease):
        for pause in (0, *OUTAGE_PAUSES_SECONDS):
            lease.lost.wait(pause)
            try:
                # Always from the log: nobody knows whether a commit that failed took effect.
                return _carry_on(lease, listener, outage)
            except OUTAGES as error:
                outage = one_line(redacted(str(error))) or type(error).__name__
                logger.warning("Run %s waits for the database or the store: %s", lease.pk, outage)
            finally:
                locks.rest()
        raise Outage(f"Run {lease.pk} is interrupted, and can be resumed: {outage}")


def _carry_on(lease: Lease, listener: Callable[[Entry], None], outage: str) -> None:
    state = state_of(lease.pk)
    locks.rest()
    journal = RunJournal(state, lease, listener)
    try:
        journal.write(log.RunStarted(resumed=state.working, outage=outage))
        stopped = asyncio.run(_until_stopped(journal))
    finally:
        journal.close()
    journal.ended.result()
    with transaction.atomic():
        if isinstance(stopped, log.RunWaiting):
            lease.release(status=Status.WAITING_INPUT)
            events.append(lease.pk, stopped)
            return
        status = _status(state, stopped.early)
        lease.release(status=status, finished_at=timezone.now())
        events.append(lease.pk, log.RunFinished(status=status, message=stopped.early))
        if stopped.our_fault:
            DeadLetter.post(DeadLetter.Kind.RUN, lease.pk, state.created.question, stopped.early)


def _status(state: RunState, stopped: str) -> Status:
    if not state.drafts:
        return Status.FAILED
    cites = any(sentence.quotes for sentence in state.drafts[-1].sentences)
    return Status.SUCCEEDED if cites and not (stopped or state.losses) else Status.DEGRADED


async def _until_stopped(journal: RunJournal) -> Stop | log.RunWaiting:
    state, limit = journal.state, journal.state.created.max_seconds
    if state.resumptions > MAX_RESUMPTIONS:
        return Stop(f"The run was given up after {state.resumptions} interruptions in a row.", True)
    walking = asyncio.create_task(_walk(journal))
    ended = asyncio.wrap_future(journal.ended)
    deadline = time.monotonic() + limit - state.worked_seconds
    try:
        either: list[asyncio.Future[Any]] = [walking, ended]
        # By the second: a Ctrl-C that another thread catches is handled only once this one wakes.
        while not (walking.done() or ended.done()) and (left := deadline - time.monotonic()) > 0:
            await asyncio.wait(either, timeout=min(left, 1), return_when=asyncio.FIRST_COMPLETED)
        if walking.done():
            return walking.result()
        return Stop(f"The run reached its deadline of {limit:g} s (FORGE_RUN_SECONDS).")
    finally:
        if not ended.cancel():
            ended.exception()  # `work` raises it


async def _walk(journal: RunJournal) -> Stop | log.RunWaiting:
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
    except OUTAGES:
        raise
    except Refusal as refusal:
        return Stop(str(refusal))
    except Exception as error:
        logger.exception("A Studio run failed")
        return Stop(f"A fault in Research Forge stopped the run ({type(error).__name__}).", True)
    return Stop()


async def _warm_up(caller: Caller) -> None:
    """Load the readers while the first model call is out, and not in its way."""
    await caller.under_way()
    for name in ("missions.downloads.transport", "trafilatura", "bm25s"):
        await in_thread(import_module, name)

"""A host's background threads: Celery's workers and beat, the bot, the sweeps.

Every host of a team runs them all. Leases and row locks see to it that each thing happens once.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from celery import beat
from celery.worker import WorkController
from django.conf import settings
from django.db import Error, connection

from evidence import doorbell, leases, locks
from evidence.errors import Refusal
from forge_site.celery import MISSION_QUEUES, QUEUES, app, consumed
from forge_site.status import pulse
from forge_site.upkeep import caches, orphans
from missions import hosts, placement, preparations
from missions.models import Host
from missions.sweep import sweep as sweep_missions
from studio import tasks
from studio.deliveries import courier
from studio.sweep import sweep as sweep_runs
from studio.telegram import api as telegram
from studio.telegram import polling

SWEEP_SECONDS = 2
logger = logging.getLogger(__name__)


def start() -> None:
    _try(pulse.record)  # Placement needs the broker's size before the first message.
    for queue in QUEUES:
        _start_worker(queue)
    pulse.watched_thread("beat", _beat)
    pulse.watched_thread("courier", courier.run_for_ever)
    if telegram.switched_on():
        pulse.watched_thread("telegram", polling.run_for_ever)
    _try(pulse.record)
    doorbell.ring(tasks.watch_balance, True, "chores")  # The key may have changed.
    _repeat(min(SWEEP_SECONDS, hosts.report_seconds()), pulse.record, sweep_missions, sweep_runs)
    _repeat(settings.FORGE_LEASE_SECONDS, orphans.reap)
    _repeat(3600, caches.trim)


def _start_worker(queue: str) -> None:
    queues, threads = [queue], settings.FORGE_WORKERS if queue == "studio" else preparations.AT_ONCE
    if queue in MISSION_QUEUES:
        # Placement bounds these by CPU and memory, so threads must never be what runs out.
        queues, threads = [queue, placement.own_queue(queue)], 32 * (os.cpu_count() or 1) + 8
    ready = threading.Event()
    worker = WorkController(
        app=app,
        hostname=f"{queue}@{hosts.this_host()}",
        pool_cls="threads",
        concurrency=threads,
        use_eventloop=False,  # Celery's event loop is one to a process.
        ready_callback=lambda _: ready.set(),
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )

    def consume() -> None:
        consumed.names = queues
        try:
            worker.start()
        finally:
            logger.critical("The %s worker has ended, so this process must start again.", queue)
            stop(status=3)

    pulse.watched_thread(queue, consume)
    while not ready.wait(10):
        logger.warning("The %s worker is waiting for its queue. Check REDIS_URL.", queue)


def _beat() -> None:
    while True:
        try:
            beat.Service(app, scheduler_cls=app.conf.beat_scheduler).start()
        except Exception as error:
            logger.warning("The scheduler starts again: %s", error)
        time.sleep(SWEEP_SECONDS)


def _try(*chores: Callable[[], object]) -> None:
    for chore in chores:
        try:
            chore()
        except Exception as error:
            ours = not isinstance(error, Error | Refusal | OSError)
            logger.error("%s failed: %s", chore.__module__, error, exc_info=ours)
            connection.close()
    locks.rest()


def _repeat(seconds: float, *chores: Callable[[], object]) -> None:
    def for_ever() -> None:
        while True:
            _try(*chores)
            time.sleep(seconds)

    threading.Thread(target=for_ever, name="chores", daemon=True).start()


def stop(number: int = signal.SIGTERM, *_: object, status: int = 0) -> NoReturn:
    """SIGTERM lets work in hand finish for a while. Ctrl-C, or a second signal, does not.

    Experiments go on in the broker either way, and this host's next start picks them up.
    """
    patient = number == signal.SIGTERM and not leases.draining.is_set()
    try:
        leases.drain(settings.FORGE_DRAIN_SECONDS * patient)
        if row := hosts.own_row():
            Host.objects.filter(pk=row.pk).update(threads=[])
    except Error as error:
        logger.warning("Work in hand is left to run out its lease: %s", error)
    finally:
        sys.stdout.flush()
        os._exit(status)


def stop_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)

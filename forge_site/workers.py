"""The embedded profile's background threads: Celery's workers and beat, the bot, the sweeps."""

import logging
import threading
import time

from celery import beat
from celery.worker import WorkController
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from forge_site.celery import QUEUES, app
from forge_site.status import pulse
from studio import tasks
from studio.deliveries import courier
from studio.telegram import api as telegram
from studio.telegram import polling

SWEEP_SECONDS = 2
logger = logging.getLogger(__name__)


def start() -> None:
    for queue in QUEUES:
        # Workers share the app's choice of queues, so each must be ready before the next is built.
        ready = threading.Event()
        worker = WorkController(
            app=app,
            hostname=f"{queue}@forge",
            queues=[queue],
            pool_cls="threads",
            concurrency=settings.FORGE_WORKERS,
            ready_callback=lambda _, ready=ready: ready.set(),
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )
        pulse.watched_thread(queue, worker.start)
        if not ready.wait(60):
            raise RuntimeError(f"The {queue} worker did not start.")
    pulse.watched_thread("beat", beat.Service(app, scheduler_cls=app.conf.beat_scheduler).start)
    pulse.watched_thread("courier", courier.run_for_ever)
    if telegram.switched_on():
        pulse.watched_thread("telegram", polling.run_for_ever)
    pulse.record()
    tasks.watch_balance.apply_async([True], queue="chores")  # The key may have changed.
    threading.Thread(target=_sweep_for_ever, name="sweep", daemon=True).start()


def _sweep_for_ever() -> None:
    while True:
        for path in settings.FORGE_SWEEPS:
            try:
                import_string(path)()
            except Exception:
                logger.exception("%s failed", path)
                connection.close()
        time.sleep(SWEEP_SECONDS)

"""The embedded profile's background threads: a Celery worker for each queue, and the sweeps."""

import logging
import threading
import time

from celery.worker import WorkController
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from forge_site.celery import QUEUES, app

SWEEP_SECONDS = 1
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
        threading.Thread(target=worker.start, name=queue, daemon=True).start()
        if not ready.wait(60):
            raise RuntimeError(f"The {queue} worker did not start.")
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

import threading
from typing import Any

from celery import Celery
from celery.app import amqp

MISSION_QUEUES = ("baseline", "repair")
QUEUES = (*MISSION_QUEUES, "studio", "prepare", "chores")

consumed = threading.local()  # `names`, in the thread of each worker


class _Queues(amqp.Queues):
    """Celery keeps one choice of queues to a process, and reads it again at every reconnection."""

    @property
    def consume_from(self) -> dict[str, Any]:
        return {name: self[name] for name in getattr(consumed, "names", ())}


class _Messaging(amqp.AMQP):
    queues_cls = _Queues


app = Celery("forge", amqp=_Messaging)
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.beat_schedule = {
    task: {"task": task, "schedule": seconds, "options": {"queue": "chores", "expires": 60}}
    for task, seconds in {
        "studio.tasks.fire_schedules": 5,
        "studio.tasks.watch_balance": 60,
    }.items()
}
app.autodiscover_tasks(["missions", "studio"])
# Without this, a task sent from another thread would go to a fresh, unconfigured app.
app.set_default()

from celery import Celery

MISSION_QUEUES = ("baseline", "repair")
QUEUES = (*MISSION_QUEUES, "studio", "prepare", "chores")

app = Celery("forge")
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

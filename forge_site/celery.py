from celery import Celery

QUEUES = ("baseline", "repair", "studio", "prepare")

app = Celery("forge")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["missions", "studio"])
# Without this, a task sent from another thread would go to a fresh, unconfigured app.
app.set_default()

from django.conf import settings

from evidence import doorbell
from studio import runs


def sweep() -> None:
    """Queue the runs that nobody is working on. A doubled message finds its run taken."""
    for run_id in doorbell.unanswered(runs.runnable(), settings.FORGE_WORKERS):
        runs.enqueue(run_id)

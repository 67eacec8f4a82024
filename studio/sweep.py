from evidence.leases import abandoned
from studio import runs
from studio.models import Status


def sweep() -> None:
    """Queue the runs that nobody is working on. A doubled message finds its run taken."""
    idle = abandoned(runs.runnable()) | runs.runnable().filter(status=Status.QUEUED)
    for run_id in idle.order_by("created_at").values_list("id", flat=True):
        runs.enqueue(run_id)

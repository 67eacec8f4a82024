from uuid import UUID

from celery import shared_task

from evidence import logs


@shared_task(acks_late=True)
def run_research(run_id: str) -> None:
    from studio import runs
    from studio.engine.worker import work

    # If this worker dies, the sweep queues the run again and it resumes from its log.
    if lease := runs.claim(UUID(run_id)):
        with logs.about(run_id=run_id):
            work(lease)


@shared_task
def fire_schedules() -> None:
    from studio.schedules.firing import fire_due

    fire_due()


@shared_task
def watch_balance(afresh: bool = False) -> None:
    from studio.spending import balance

    balance.watch(afresh=afresh)

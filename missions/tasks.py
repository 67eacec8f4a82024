from celery import shared_task

from missions import preparations, worker


@shared_task(acks_late=True)
def run_attempt(attempt_id: str) -> None:
    worker.run_attempt(attempt_id, ring=True)


@shared_task(acks_late=True)
def run_preparation(preparation_id: str) -> None:
    preparations.run(preparation_id)

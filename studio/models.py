import uuid
from collections.abc import Iterator

from django.db import models
from django.utils import timezone

from evidence.leases import Leased
from evidence.models import Event
from studio.deliveries import models as _delivery_tables  # noqa: F401
from studio.log import models as _log_tables  # noqa: F401
from studio.pages import models as _page_tables  # noqa: F401
from studio.proposals.models import Confirmation as Confirmation
from studio.schedules import models as _schedule_tables  # noqa: F401
from studio.spending import models as _spending_tables  # noqa: F401
from studio.teams import models as _team_tables  # noqa: F401
from studio.telegram import models as _telegram_tables  # noqa: F401


class Status(models.TextChoices):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    WAITING_INPUT = "WAITING_INPUT"
    SUCCEEDED = "SUCCEEDED"
    DEGRADED = "DEGRADED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


RUNNABLE = (Status.QUEUED, Status.RUNNING)
UNFINISHED = (*RUNNABLE, Status.WAITING_INPUT)


class Run(Leased):
    """What is needed to list and to claim a run. All else is in its log."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    question = models.TextField()
    level = models.CharField(max_length=64)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED, db_index=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.question

    @classmethod
    def referenced_blobs(cls) -> Iterator[str]:
        read = Event.objects.filter(kind="source.read", log_id__in=cls.objects.values("id"))
        return (data["sha256"] for data in read.values_list("data", flat=True).iterator())

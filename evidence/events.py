"""The append-only log that missions and Studio runs share."""

from functools import partial
from typing import ClassVar
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel, ConfigDict

from evidence import feed
from evidence.models import Event, Log


class Entry(BaseModel):
    """What one kind of event holds. Subclasses set `kind` and add fields."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    kind: ClassVar[str]


def append(run_id: UUID, entry: Entry) -> Event:
    """Number and store an event. Inside a transaction it commits, or not, with the rest."""
    with transaction.atomic(savepoint=False):
        log, _ = Log.objects.select_for_update().get_or_create(id=run_id)
        log.last_number += 1
        log.save(update_fields=["last_number"])
        data = entry.model_dump(mode="json")
        event = Event.objects.create(log=log, number=log.last_number, kind=entry.kind, data=data)
        transaction.on_commit(partial(feed.announce, run_id, event.number))
        transaction.on_commit(partial(feed.announce, feed.ANY, event.pk))
    return event


def after(run_id: UUID, number: int = 0) -> QuerySet[Event]:
    return Event.objects.filter(log_id=run_id, number__gt=number).order_by("number")

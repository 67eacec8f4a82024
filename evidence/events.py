"""The append-only log that missions and Studio runs share."""

from functools import partial
from typing import ClassVar
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet
from pydantic import BaseModel, ConfigDict

from evidence import feed
from evidence.models import Event, Log

# Creates, locks and counts in one statement, on SQLite and PostgreSQL alike. The ORM takes three.
_NEXT_NUMBER = """
    INSERT INTO evidence_log (id, last_number) VALUES (%s, 1)
    ON CONFLICT (id) DO UPDATE SET last_number = evidence_log.last_number + 1
    RETURNING last_number
"""


class Entry(BaseModel):
    """What one kind of event holds. Subclasses set `kind` and add fields."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    kind: ClassVar[str]


def append(run_id: UUID, entry: Entry) -> Event:
    """Number and store an event. Inside a transaction it commits, or not, with the rest."""
    with transaction.atomic(savepoint=False), connection.cursor() as cursor:
        cursor.execute(_NEXT_NUMBER, [Log._meta.pk.get_db_prep_value(run_id, connection)])
        (number,), data = cursor.fetchone(), entry.model_dump(mode="json")
        event = Event.objects.create(log_id=run_id, number=number, kind=entry.kind, data=data)
        transaction.on_commit(partial(feed.publish, run_id, event.number, event.kind))
    return event


def after(run_id: UUID, number: int = 0) -> QuerySet[Event]:
    return Event.objects.filter(log_id=run_id, number__gt=number).order_by("number")

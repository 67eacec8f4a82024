"""Deletes the stored files that no row names and no work is about to name.

A file is stored before its row is committed, and storing it again renews its modified time. So
one that is unnamed and old is garbage, unless it is stored again just now. A writer shares the
file's lock while it saves; the age is read once more under that lock, right before deleting.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.core.exceptions import ValidationError
from django.core.files.storage import storages

from evidence import audit, store
from evidence.audit import Stored
from evidence.bundle.container import Container
from evidence.bundle.contents import RECORD
from evidence.errors import Conflict, Outage, Refusal
from evidence.locks import exclusive
from evidence.models import Installation
from missions.models import Mission

GRACE = timedelta(days=1)  # far more than any work takes between a file and its row
_ANOTHER_DATABASE = (
    "Nothing was deleted: {}, so the store may belong to another database. Check DATABASE_URL "
    "and FORGE_STORE. If they are right, and those files may go, add --force."
)


@dataclass(frozen=True)
class Collected:
    deleted: int
    freed_bytes: int
    named: int
    recent: int  # named by nothing, but perhaps in flight


def collect(*, dry_run: bool = False, force: bool = False, grace: timedelta = GRACE) -> Collected:
    with exclusive(audit.DELETING):
        # Taken before the rows are read: what is stored later is never old enough.
        cutoff = time.time() - grace.total_seconds()
        named = audit.referenced()
        unnamed = [blob for blob in audit.stored() if blob.sha256 not in named]
        old = [blob for blob in unnamed if blob.modified < cutoff]
        if old and not force:
            _refuse_another_databases_store(old, named)
        if not dry_run:
            outcomes = audit.in_parallel(partial(_delete_if_still_old, cutoff), old)
            old = [blob for blob, deleted in outcomes if deleted]
    return Collected(len(old), sum(blob.size for blob in old), len(named), len(unnamed) - len(old))


def _delete_if_still_old(cutoff: float, blob: Stored) -> bool:
    storage, name = storages["blobs"], store.name_of(blob.sha256)
    with exclusive(store.lock_for(blob.sha256)):
        if storage.get_modified_time(name).timestamp() >= cutoff:
            return False
        storage.delete(name)
    return True


def _refuse_another_databases_store(old: list[Stored], named: dict[str, str]) -> None:
    if not set(named.values()) - {str(Installation._meta.verbose_name)}:
        raise Conflict(_ANOTHER_DATABASE.format("this database names no stored file at all"))
    for mission_id in _missions_sealed_in(old):
        with suppress(ValidationError):
            if not Mission.objects.filter(pk=mission_id).exists():
                why = f"it holds the bundle of mission {mission_id}, which this database lacks"
                raise Conflict(_ANOTHER_DATABASE.format(why))


def _missions_sealed_in(blobs: list[Stored]) -> Iterator[str]:
    def mission_of(blob: Stored) -> str | None:
        try:
            with store.open_seekable(blob.sha256) as file:
                if file.read(4) == b"PK\3\4":
                    return str(json.loads(Container(file).read(RECORD))["mission_id"])
        except Outage:
            raise
        except (Refusal, ValueError, LookupError, TypeError):
            pass
        return None

    return (found for _, found in audit.in_parallel(mission_of, blobs) if found)

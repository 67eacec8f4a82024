"""Named locks over every process of an installation, and the care of pooled connections."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.conf import settings
from django.db import Error, connection


@contextmanager
def exclusive(name: str, *, shared: bool = False) -> Iterator[None]:
    """A holder's death frees it. `shared` holders keep out only an exclusive one."""
    digest = hashlib.sha256(name.encode(errors="replace")).digest()
    with (_advisory if settings.FORGE_TEAM else _file)(digest[:8], shared):
        yield


@contextmanager
def _file(key: bytes, shared: bool) -> Iterator[None]:
    import fcntl

    folder = settings.FORGE_HOME / "locks"
    folder.mkdir(exist_ok=True)
    with open(folder / key.hex(), "wb") as file:
        fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


@contextmanager
def _advisory(key: bytes, shared: bool) -> Iterator[None]:
    database: Any = connection
    number, mode = int.from_bytes(key, signed=True), "_shared" * shared
    borrowed = database.connection is None
    with database.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_lock{mode}(%s)", [number])
    database.advisory_locks += 1
    try:
        yield
    finally:
        try:
            with database.cursor() as cursor:
                cursor.execute(f"SELECT pg_advisory_unlock{mode}(%s)", [number])
        except Error:
            with suppress(Error):
                database.close()
        finally:
            database.advisory_locks -= 1
        if borrowed:
            rest()


def rest() -> None:
    """Before a long wait: lend this thread's connection back to the pool."""
    busy = connection.in_atomic_block or getattr(connection, "advisory_locks", False)
    if settings.FORGE_TEAM and not busy:
        connection.close()

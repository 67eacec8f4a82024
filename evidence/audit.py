"""What the rows name, what the store holds, and whether the two agree."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from django.apps import apps
from django.core.files.storage import FileSystemStorage, storages
from django.db import connection, transaction

from evidence import store
from evidence.blobs import CHUNK, DamagedBlob
from evidence.locks import exclusive

# Only gc takes this lock exclusively: while it is shared, nothing leaves the store.
DELETING = "deleting from the store"
THREADS = 8
_NAME = re.compile(r"([0-9a-f]{2})/(\1[0-9a-f]{62})")
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Stored(NamedTuple):
    sha256: str
    size: int
    modified: float


@dataclass(frozen=True)
class Audit:
    checked: int
    missing: dict[str, str]  # hash -> the kind of row that names it
    damaged: dict[str, str]
    unreferenced: int


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees the rows of one moment, and no writer waits for it."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield
    else:
        database: Any = connection
        database.ensure_connection()
        usual, database.transaction_mode = database.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            database.transaction_mode = usual


def referenced() -> dict[str, str]:
    named: dict[str, str] = {}
    # At one moment: an upload passes from its preparation's row to its paper's.
    with snapshot():
        for model in apps.get_models():
            kind = str(model._meta.verbose_name)
            named.update((sha256, kind) for sha256 in getattr(model, "referenced_blobs", tuple)())
    return named


def stored() -> Iterator[Stored]:
    """Files with other names are not ours, and are left out."""
    storage = storages["blobs"]
    listing = _in_folder if isinstance(storage, FileSystemStorage) else _in_bucket
    for name, size, modified in listing(storage):
        if found := _NAME.fullmatch(name):
            yield Stored(found[2], size, modified)


def _in_folder(storage: Any) -> Iterator[tuple[str, int, float]]:
    for folder in storage.listdir("")[0] if storage.exists("") else ():
        for entry in os.scandir(storage.path(folder)) if len(folder) == 2 else ():
            with suppress(FileNotFoundError):
                status = entry.stat()
                yield f"{folder}/{entry.name}", status.st_size, status.st_mtime


def _in_bucket(storage: Any) -> Iterator[tuple[str, int, float]]:
    from evidence.s3 import reporting

    prefix = f"{storage.location}/".lstrip("/")
    pages = storage.connection.meta.client.get_paginator("list_objects_v2")
    with reporting(prefix):
        for page in pages.paginate(Bucket=storage.bucket_name, Prefix=prefix):
            for item in page.get("Contents", ()):
                name = item["Key"].removeprefix(prefix)
                yield name, item["Size"], item["LastModified"].timestamp()


def in_parallel(
    work: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[tuple[Item, Outcome]]:
    """Unlike an executor's `map`, this does not make a future for every item at once."""
    begun: deque[tuple[Item, Future[Outcome]]] = deque()
    pool = ThreadPoolExecutor(THREADS)
    try:
        for item in items:
            begun.append((item, pool.submit(work, item)))
            if len(begun) > 1000:
                oldest, future = begun.popleft()
                yield oldest, future.result()
        for item, future in begun:
            yield item, future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def intact(sha256: str) -> bool:
    try:
        with store.open_blob(sha256) as blob:
            while blob.read(CHUNK):
                pass
    except (DamagedBlob, OSError):
        return False
    return True


def audit() -> Audit:
    with exclusive(DELETING, shared=True):
        # Rows first: a blob is stored before its row, so running work cannot look like loss.
        unseen = referenced()
        checked = unreferenced = 0
        damaged: dict[str, str] = {}
        for sha256, whole in in_parallel(intact, (blob.sha256 for blob in stored())):
            owner = unseen.pop(sha256, None)
            checked += 1
            unreferenced += owner is None
            if not whole:
                damaged[sha256] = owner or "nothing"
    return Audit(checked, dict(sorted(unseen.items())), dict(sorted(damaged.items())), unreferenced)

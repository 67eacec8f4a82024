import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.core.files.storage import storages
from django.db import connection, transaction

from evidence import events, feed, store
from evidence.blobs import DamagedBlob
from evidence.models import Log


class Said(events.Entry):
    kind = "said"
    text: str


def path_of(sha256):
    return Path(storages["blobs"].path(f"{sha256[:2]}/{sha256}"))


@pytest.mark.parametrize("damage", [b"", b"y" * 3_000_000, b"x" * 3_000_001], ids=len)
def test_changed_bytes_are_never_handed_over_whole_and_storing_again_mends_them(damage):
    content = b"x" * 3_000_000
    blob = store.put_bytes(content)
    path_of(blob.sha256).write_bytes(damage)
    with pytest.raises(DamagedBlob), store.open_blob(blob.sha256) as stream:
        stream.read(3_000_001)
    store.put_bytes(content)
    assert store.read_bytes(blob.sha256) == content


def test_a_write_that_fails_leaves_nothing(settings):
    def chunks():
        yield b"half"
        raise OSError

    before = set(settings.FORGE_HOME.glob("s*/**/*"))
    with pytest.raises(OSError):  # noqa: PT011
        store.put_chunks(chunks())
    assert set(settings.FORGE_HOME.glob("s*/**/*")) == before


def test_racing_appends_are_numbered_without_gap_or_repeat(transactional_db):
    run_id = uuid.uuid4()

    def append(_):
        for _ in range(25):
            events.append(run_id, Said(text="hello"))
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, range(4)))
    assert [event.number for event in events.after(run_id, 0)] == list(range(1, 101))


def test_an_event_that_is_rolled_back_is_not_announced(transactional_db):
    run_id, rang = uuid.uuid4(), threading.Event()
    with feed.subscribed(run_id, rang.set):
        with transaction.atomic():
            events.append(run_id, Said(text="never"))
            transaction.set_rollback(True)
        assert not rang.is_set()
        assert events.append(run_id, Said(text="now")).number == 1
        assert rang.is_set()


def test_an_append_by_another_process_is_noticed(transactional_db):
    run_id = uuid.uuid4()
    with feed.watching(run_id) as wait:
        Log.objects.create(id=run_id, last_number=1)
        assert wait(30)

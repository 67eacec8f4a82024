import io
import json
import os
import time

import pytest
from django.core.files.storage import storages
from django.core.management import call_command

from evidence import store
from missions import lifecycle
from missions.models import InputFile
from tests.studio.conftest import world  # noqa: F401

DAY = 24 * 3600


@pytest.fixture(autouse=True)
def _no_queue(monkeypatch):
    monkeypatch.setattr(lifecycle, "ring_queue", lambda *_: None)


@pytest.fixture
def new_store(settings, tmp_path_factory, transactional_db):
    """Gives the test an empty store, and another at each call."""

    def use():
        folder = tmp_path_factory.mktemp("store")
        blobs = {"BACKEND": "evidence.store.FolderStorage", "OPTIONS": {"location": folder}}
        settings.STORAGES = settings.STORAGES | {"blobs": blobs}

    use()
    return use


def path_of(sha256):
    return storages["blobs"].path(store.name_of(sha256))


def age(path, days=2):
    os.utime(path, (time.time() - days * DAY,) * 2, follow_symlinks=False)


def old_blob(content, named=False):
    sha256 = store.put_bytes(content).sha256
    age(path_of(sha256))
    if named:
        InputFile.objects.create(sha256=sha256)
    return sha256


def command(*arguments):
    """The exit status, and the document."""
    output, status = io.StringIO(), 0
    try:
        call_command(*map(str, arguments), "--json", stdout=output, stderr=io.StringIO())
    except SystemExit as stop:
        status = stop.code
    return status, json.loads(output.getvalue())


def forget_all_rows():
    call_command("flush", interactive=False, verbosity=0)

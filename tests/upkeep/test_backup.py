import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from django.apps import apps
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from evidence import audit, events, store
from evidence.models import Event, Installation, Log
from evidence.owner import owner
from forge_site import accounts
from forge_site.models import Membership, Token
from forge_site.upkeep import backup, garbage, layout, restore, resuming, tables
from missions.models import Host, InputFile, Preparation
from missions.preparations import Step
from studio.deliveries import outbox
from studio.deliveries.models import Delivery
from studio.models import Run
from studio.spending.models import Charge, SpendingDay
from tests.upkeep.conftest import command, forget_all_rows, old_blob, path_of

AWKWARD = 'tab\t, "quote", \\N, \\u0000, 100%s, \r\n, \u2028, 海带 🌊'


@pytest.fixture
def place(new_store, tmp_path):
    return tmp_path / "backup"


def every_row():
    return {
        model: list(model.objects.order_by("pk").values())
        for model in apps.get_models(include_auto_created=True)
        if model is not Installation
    }


def every_index():
    with connection.cursor() as cursor:
        describe = connection.introspection.get_constraints
        return {name: describe(cursor, name) for name in connection.introspection.table_names()}


def crash(*_):
    raise OSError(28, "No space left on device")


def test_every_column_is_of_a_kind_that_both_databases_spell_alike():
    fields = (field for model in apps.get_models() for field in model._meta.concrete_fields)
    kinds = {field.get_internal_type().removesuffix("Field") for field in fields}
    assert {kind for kind in kinds if not kind.endswith(("Integer", "Auto"))} <= {
        *("Boolean", "Char", "Date", "DateTime", "Float", "JSON", "Text", "UUID"),
        *("ForeignKey", "OneToOne"),
    }


def test_a_restore_that_crashed_is_repeated_and_gives_every_row_back(place, new_store, monkeypatch):
    at = datetime(2026, 3, 4, 5, 6, 7, 123456, UTC)
    user = User.objects.create(username="ada", password="hashed", date_joined=at)
    Membership.objects.create(user=user, role="approver")
    user.user_permissions.add(Permission.objects.get(codename="decide_approval"))
    secret = accounts.issue(user, Token.Kind.API)
    kind = ContentType.objects.get_for_model(User)
    LogEntry.objects.create(user=user, content_type=kind, action_flag=1, object_repr=AWKWARD)
    run = Run.objects.create(question=AWKWARD, created_at=at)
    last = events.append(run.pk, Step(text=AWKWARD))
    Charge.objects.create(day=SpendingDay.objects.create(date=at.date()), reserved_usd=0.1 + 0.2)
    sha256, before = old_blob(b"data", named=True), (every_row(), every_index())
    assert command("backup", place)[0] == 0
    assert not any(path.stat().st_mode & 0o077 for path in (place, *place.rglob("*")))
    status, refusal = command("restore", place)
    assert (status, "not empty" in refusal["detail"]) == (2, True)

    forget_all_rows()
    new_store()
    accounts.sign_in_link()  # as a first start leaves it
    with monkeypatch.context() as patch:
        patch.setattr(resuming, "take_over", crash)
        assert command("restore", place)[0] == 3
    assert [user.username for user in User.objects.all()] == ["owner"]
    assert command("restore", place)[0] == 0

    assert (every_row(), every_index()) == before
    assert accounts.find(secret, Token.Kind.API).user == user
    assert store.read_bytes(sha256) == b"data"
    assert events.append(run.pk, Step(text="next")).pk > last.pk


def test_a_backup_is_of_one_moment_and_holds_up_only_gc(place, monkeypatch):
    upload, dump = old_blob(b"upload"), tables.dump
    waiting = Preparation.objects.create(kind="paper", request=json.dumps({"upload": upload}))
    collected = threading.Event()

    def work():
        events.append(waiting.pk, Step(text="too late"))
        Preparation.objects.update(status="FAILED")

    def dump_while_others_work(model, path):
        if model is Log:
            pool.submit(work).result()
            pool.submit(garbage.collect, force=True).add_done_callback(lambda _: collected.set())
            collected.wait(0.3)  # In vain, unless the lock fails to hold gc back.
        return dump(model, path)

    monkeypatch.setattr(tables, "dump", dump_while_others_work)
    with ThreadPoolExecutor() as pool:
        command("backup", place)
    assert (Event.objects.count(), store.exists(upload)) == (1, False)
    assert layout.open_snapshot(place).manifest.tables["evidence_event"].rows == 0
    assert layout.blob_path(place, upload).read_bytes() == b"upload"


def test_later_backups_copy_what_is_new_and_never_harm_the_earlier(place, monkeypatch):
    monkeypatch.setattr(backup, "SNAPSHOTS_KEPT", 2)
    first = old_blob(b"first", named=True)
    earlier = command("backup", place)[1]["snapshot"]
    second = old_blob(b"second", named=True)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", crash)
        assert "No space left" in command("backup", place)[1]["detail"]
    assert str(layout.open_snapshot(place).folder) == earlier
    assert command("backup", place)[1]["copied_bytes"] == len(b"second")

    layout.blob_path(place, first).write_bytes(b"rotten")
    Path(path_of(second)).write_bytes(b"rotten")
    os.remove(path_of(third := old_blob(b"third", named=True)))
    status, taken = command("backup", place, "--recheck")
    assert (status, taken["copied"], taken["lacking"]) == (4, 1, {third: "input file"})
    assert [folder.name[:6] for folder in layout.snapshots(place)] == ["000002", "000003"]
    mended = {"mended": [second], "lacking": {third: "missing"}}
    assert command("restore", place, "--files-only") == (4, mended)
    assert audit.intact(second)


def test_backups_of_an_emptied_database_do_not_push_out_the_last_full_one(place, monkeypatch):
    monkeypatch.setattr(backup, "SNAPSHOTS_KEPT", 2)
    Run.objects.create()
    command("backup", place)
    Run.objects.all().delete()
    for _ in range(3):
        command("backup", place)
    assert [folder.name[:6] for folder in layout.snapshots(place)] == ["000001", "000003", "000004"]


@pytest.mark.once
def test_a_place_that_holds_something_else_is_refused(place, settings, tmp_path):
    command("backup", place)
    [key] = place.rglob(layout.KEY)
    key.write_text("another installation's")
    for arguments, cause in [
        (("backup", place), "another signing key"),
        (("backup", tmp_path), "holds other files"),
        (("backup", key), "is a file"),
        (("backup", "s3://bucket/backup"), "not a folder"),
        (("backup", settings.FORGE_SCRATCH / "backup"), "Forge's own files"),
        (("restore", tmp_path), "no finished backup"),
        (("restore", place), f"is damaged: {layout.KEY}"),
    ]:
        assert cause in command(*arguments)[1]["detail"]
    (key.parent / layout.MANIFEST).write_text('{"format": 2, "release": "9.0"}')
    assert "newer Forge (9.0)" in command("restore", place)[1]["detail"]


def test_damage_is_named_and_no_message_goes_out_twice(place, new_store):
    good, bad, gone = (old_blob(content, named=True) for content in (b"good", b"bad", b"gone"))
    outbox.queue("sent", "telegram", "1", status="DONE")
    outbox.queue("being sent", "telegram", "1")
    outbox.queue("failing", "webhook", "https://down.example", error="503", failures=1)
    outbox.queue("awaits its run", "webhook", "https://up.example", run=Run.objects.create())
    serving = Host.objects.create(name="old", threads=["courier"], seen_at=timezone.now())
    command("backup", place)
    layout.blob_path(place, bad).write_bytes(b"rotten")
    layout.blob_path(place, gone).unlink()
    forget_all_rows()
    new_store()
    serving.save()
    assert "Stop every server" in command("restore", place)[1]["detail"]
    serving.delete()

    status, refusal = command("restore", place)
    assert (status, InputFile.objects.count()) == (4, 0)
    assert f"damaged: {layout.blob_path(place, bad)}" in refusal["detail"]
    status, done = command("restore", place, "--accept-damage")
    assert (status, done["lacking"]) == (4, {bad: "damaged", gone: "missing"})
    assert store.read_bytes(good) == b"good"
    pending = Delivery.objects.filter(status="PENDING")
    assert {delivery.key for delivery in pending} == {"failing", "awaits its run"}


def test_a_later_release_restores_this_backup_and_this_one_refuses_its(
    place, settings, monkeypatch
):
    monkeypatch.setattr(restore, "ensure_migrated", lambda: None)  # It knows only today's files.
    sha256, _ = old_blob(b"data", named=True), owner()
    command("backup", place)
    forget_all_rows()
    settings.MIGRATION_MODULES = {"missions": "tests.upkeep.later_release"}
    try:
        assert command("restore", place)[0] == 0
        with connection.cursor() as cursor:
            cursor.execute("SELECT short FROM missions_inputfile")
            assert cursor.fetchall() == [(sha256,)]
        command("backup", place)
    finally:
        today = layout.open_snapshot(layout.snapshots(place)[0]).manifest.migrations
        call_command("migrate", *max(step for step in today if step[0] == "missions"), verbosity=0)
    settings.MIGRATION_MODULES = {}
    assert "lacks the migration missions.9999_later" in command("restore", place)[1]["detail"]

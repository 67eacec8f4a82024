import fcntl
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.contrib.sessions.models import Session
from django.core.files.storage import storages
from django.utils import timezone

from evidence import audit, events, store
from evidence.bundle.verification import verify
from evidence.errors import Conflict
from evidence.models import Event, Log
from evidence.owner import owner
from forge_site import accounts
from forge_site.models import Token
from forge_site.upkeep import caches, garbage
from missions import bundles, papers, preparations, replays
from missions.models import IdempotentCall, Image, Paper, Preparation
from missions.reach import quiet
from missions.repair import candidates
from studio.tools.reader import Snapshot
from tests.missions import test_repair as repair
from tests.missions.environments.test_images import classic
from tests.upkeep.conftest import age, command, forget_all_rows, old_blob, path_of


def collect_with_no_grace():
    garbage.collect(grace=timedelta(), force=True)


def test_all_that_each_feature_stored_still_opens_after_gc(
    new_store, lab, world, client, monkeypatch
):
    monkeypatch.setattr(preparations, "_ring", lambda *_: None)
    (lab.folder / "data.csv").write_text("1,2\n")
    draft = repair.broken(lab, inputs=[{"path": "data.csv", "source": "data.csv"}])
    with zipfile.ZipFile(lab.folder / "code.zip", "w") as archive:
        archive.writestr("main.py", repair.MAIN)
        archive.writestr("lib.py", repair.LIB)
    attempt = lab.submit(draft | {"repository": {"url_or_path": "code.zip"}})
    collect_with_no_grace()
    mission = lab.finish(attempt)
    approval = repair.offer(mission, f"From: <a@example.org>\nSubject: x\n\n---\n{repair.WHOLE}")
    collect_with_no_grace()
    mission = lab.finish(repair.decide(approval))
    uploads = [
        preparations.start(kind, {"upload": store.put_bytes(content).sha256, "name": "upload"})
        for kind, content in (("paper", b"An uploaded paper."), ("image", classic()))
    ]
    world.ask(files=[Snapshot(url="notes.txt", title="Notes", text="Kelp likes the cold.")])
    collect_with_no_grace()

    for upload in uploads:
        preparations.run(upload.pk)
    collect_with_no_grace()
    assert set(Preparation.objects.values_list("status", flat=True)) == {"SUCCEEDED"}
    assert Image.objects.count() == 2
    assert ["An uploaded paper."] in map(papers.pages, Paper.objects.all())
    assert b"range(4)" in candidates.as_mail(approval)
    client.force_login(owner())
    sources = world.logged("source.read")
    assert {source["form"] for source in sources} == {"file", "page"}
    for source in sources:
        page = client.get(f"/studio/runs/{world.run.id}/sources/{source['id']}/")
        assert page.status_code == 200
    bundles.export(mission, lab.folder / "export.zip", with_paper=True)
    with (lab.folder / "export.zip").open("rb") as file:
        assert verify(file, set()).contents.result.verdict == "VERIFIED_WITH_PATCH"

    forget_all_rows()  # Now only the replay names the diff.
    nothing = replays.Supplied(None, [], fetch=False)
    attempt = replays.submit(lab.folder / "export.zip", set(), nothing, quiet)
    with pytest.raises(Conflict, match=str(mission.pk)):
        garbage.collect(grace=timedelta())
    collect_with_no_grace()
    assert not store.exists(mission.bundle_sha256)
    assert lab.finish(attempt).verdict == "VERIFIED_WITH_PATCH"


def test_gc_deletes_only_what_is_old_unnamed_and_ours(new_store):
    named, unnamed = old_blob(b"named", named=True), old_blob(b"unnamed")
    in_flight = store.put_bytes(b"in flight").sha256
    foreign = Path(path_of(unnamed)).with_name("notes.txt")
    foreign.write_text("not a blob")
    age(foreign)
    expected = {"deleted": 1, "freed_bytes": 7, "named": 1, "recent": 1}

    assert command("gc", "--dry-run")[1]["store"] == expected
    assert store.exists(unnamed)
    assert command("gc")[1]["store"] == expected
    assert {blob.sha256 for blob in audit.stored()} == {named, in_flight}
    assert foreign.exists()


def test_gc_on_the_wrong_database_deletes_nothing(new_store):
    sha256 = old_blob(b"of another database")
    status, answer = command("gc")
    assert (status, store.exists(sha256)) == (2, True)
    assert "DATABASE_URL" in answer["detail"]


@pytest.mark.parametrize("revive", [lambda _: store.put_bytes(b"old"), store.keep])
def test_a_file_that_is_wanted_again_after_the_listing_stays(new_store, monkeypatch, revive):
    sha256, listing = old_blob(b"old"), audit.stored

    def list_then_revive():
        yield from listing()
        revive(sha256)

    monkeypatch.setattr(audit, "stored", list_then_revive)
    assert garbage.collect(force=True).deleted == 0
    assert store.read_bytes(sha256) == b"old"


def test_a_file_stored_again_as_gc_deletes_it_is_there_afterwards(new_store, monkeypatch):
    sha256, delete = old_blob(b"old"), storages["blobs"].delete
    stored = threading.Event()
    with ThreadPoolExecutor() as pool:

        def store_then_delete(name):
            pool.submit(store.put_bytes, b"old").add_done_callback(lambda _: stored.set())
            stored.wait(0.3)  # In vain, unless the lock fails to hold the writer back.
            delete(name)

        monkeypatch.setattr(storages["blobs"], "delete", store_then_delete)
        assert garbage.collect(force=True).deleted == 1
    assert store.read_bytes(sha256) == b"old"


@pytest.mark.once
def test_the_hourly_trim_bounds_the_cache_and_spares_what_is_in_use(
    new_store, settings, tmp_path, monkeypatch
):
    asked = []  # A real trim would cost later tests their unpacked image.
    monkeypatch.setattr(caches, "broker", asked.append)
    settings.FORGE_HOME, settings.FORGE_SCRATCH = tmp_path, tmp_path / "scratch"
    mirrors = {"locked": 9, "oldest": 8, "older": 7, "old": 6, "fresh": 0}
    days = {tmp_path / "cache/git" / name: number for name, number in mirrors.items()}
    days |= {tmp_path / "scratch/left": 2, tmp_path / "scratch/busy": 2}
    days |= {store.incoming_folder() / "torn": 2}
    for folder, number in days.items():
        folder.mkdir(parents=True)
        (folder / "pack").write_bytes(bytes(100_000))
        age(folder / "pack", 0 if folder.name == "busy" else number)
        age(folder, number)

    def left():
        return {folder.name for folder in days if folder.exists()}

    with open(tmp_path / "cache/git/locked.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert caches.downloads(0, dry_run=True).freed_bytes // 100_000 == 3
        assert len(left()) == len(days)
        settings.FORGE_CACHE_BYTES = 350_000
        caches.trim()
    assert asked == [350_000]
    assert left() == {"locked", "old", "fresh", "busy"}


def test_old_requests_links_and_sessions_go_and_live_ones_stay(new_store):
    now, long_ago = timezone.now(), timezone.now() - timedelta(days=31)
    for key, at in (("old", long_ago), ("new", now)):
        call = IdempotentCall.objects.create(user=owner(), key=key, status=200, answer={})
        IdempotentCall.objects.filter(pk=call.pk).update(created_at=at)
        Session.objects.create(session_key=key, expire_date=at + timedelta(days=1))
        accounts.issue(owner(), Token.Kind.SIGN_IN, key)
    accounts.issue(owner(), Token.Kind.API, "expired, but listed")
    Token.objects.exclude(name="new").update(expires_at=long_ago)
    for status in ("SUCCEEDED", "PENDING"):
        preparation = Preparation.objects.create(kind="freeze", request="{}", status=status)
        events.append(preparation.pk, preparations.Step(text=status))
    Preparation.objects.update(created_at=long_ago)

    assert set(command("gc", "--dry-run")[1]["rows"].values()) == {1}
    assert set(command("gc")[1]["rows"].values()) == {1}
    assert (IdempotentCall.objects.get().key, Session.objects.get().pk) == ("new", "new")
    assert {token.name for token in Token.objects.all()} == {"new", "expired, but listed"}
    assert Preparation.objects.get().pk == Log.objects.get().pk == Event.objects.get().log_id
    assert Event.objects.get().data == {"text": "PENDING"}

import json
from datetime import timedelta

import pytest
from django.db import connection

from evidence import audit, store
from evidence.bundle import signing
from evidence.models import Event
from evidence.owner import owner
from forge_site import accounts, verify
from forge_site.models import Token
from forge_site.upkeep import garbage
from missions.models import InputFile, Mission, Operation
from tests.missions.lab import eventually, forge
from tests.server import running_server
from tests.team.services import S3, Postgres, Redis
from tests.upkeep.conftest import command, forget_all_rows


def succeeds(*arguments, **options):
    done = forge(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr + done.stdout
    return json.loads(done.stdout)


def gc_works_on(s3, settings, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    options = {"bucket_name": "forge", "location": "blob"}  # a prefix of the team's own prefix
    settings.STORAGES = settings.STORAGES | {
        "blobs": {"BACKEND": "evidence.s3.BucketStorage", "OPTIONS": options}
    }
    named, _ = store.put_bytes(b"named"), store.put_bytes(b"unnamed")
    InputFile.objects.create(sha256=named.sha256)
    assert garbage.collect().deleted == 0
    assert garbage.collect(grace=timedelta(minutes=-1)).deleted == 1
    assert [blob.sha256 for blob in audit.stored()] == [named.sha256]


@pytest.mark.once
def test_a_working_installation_moves_to_postgresql_and_s3_and_back(
    lab, tmp_path, monkeypatch, settings
):
    assert connection.vendor == "sqlite"
    folder_store = settings.STORAGES
    draft = lab.draft("print('accuracy: 0.8')")
    token = accounts.issue(owner(), Token.Kind.API)
    sealed, queued = lab.finish(lab.submit(draft)), lab.submit(draft)
    awkward = {"text": "NUL \0, half a pair \ud83c, a pair 🌊, \\u0000"}
    Event.objects.filter(log=sealed.pk, number=1).update(data=awkward, kind="k" * 65)
    put = store.put_chunks

    def back_up_before_the_result_is_recorded(chunks):
        monkeypatch.undo()
        assert Operation.objects.filter(state="STARTED").exists()
        assert command("backup", tmp_path / "first")[0] == 0
        return put(chunks)

    running = lab.submit(draft)
    monkeypatch.setattr(store, "put_chunks", back_up_before_the_result_is_recorded)
    lab.finish(running)
    assert Mission.objects.get(tasks=queued.task).status == "READY"

    with Postgres() as postgres, Redis() as redis, S3() as s3:
        home = tmp_path / "team"
        home.mkdir()
        signing.private_key(home)
        team = {"DATABASE_URL": postgres.create("forge"), "REDIS_URL": redis.url, **s3.env}
        restored = succeeds("restore", tmp_path / "first", home=home, **team)
        assert restored["altered_values"] == {"evidence_event.data": 1, "evidence_event.kind": 1}
        assert restored["earlier_key"].startswith(str(home))
        with (
            running_server(tmp_path, FORGE_HOME=str(home), **team) as server,
            server.client(token) as api,
        ):
            for pk in Mission.objects.values_list("pk", flat=True):
                eventually(lambda pk=pk: api.get(f"/v1/missions/{pk}?wait=30").json()["verdict"])
                (tmp_path / f"{pk}.zip").write_bytes(api.get(f"/v1/missions/{pk}/bundle").content)
                # It trusts the key of the first installation alone.
                assert verify.main([str(tmp_path / f"{pk}.zip")]) == 0
            succeeds("backup", tmp_path / "second", home=home, **team)
        assert (tmp_path / f"{sealed.pk}.zip").read_bytes() == store.read_bytes(
            sealed.bundle_sha256
        )
        on_s3 = succeeds("fsck", home=home, **team)
        gc_works_on(s3, settings, monkeypatch)

    kept = Event.objects.filter(log=sealed.pk, number__gt=1).order_by("pk").values()
    before = list(kept)
    forget_all_rows()
    settings.STORAGES = folder_store
    status, back = command("restore", tmp_path / "second")
    assert (status, back["files"]) == (0, on_s3["checked"] - on_s3["unreferenced"])
    assert list(kept.all()) == before
    assert Mission.objects.filter(created_at=sealed.created_at, verdict="VERIFIED").get() == sealed
    assert Event.objects.get(data={"text": "NUL \ufffd, half a pair \ufffd, a pair 🌊, \\u0000"})

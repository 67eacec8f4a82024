"""The team profile's settings, store, locks and pool, and the files that deploy it."""

import configparser
import io
import random
import threading
from pathlib import Path

import psycopg
import pytest
import yaml
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from environ import Env

from evidence import locks, store
from evidence.blobs import DamagedBlob
from evidence.errors import Outage, Unavailable
from evidence.models import Log
from forge_site import database, profiles
from tests.missions.lab import forge
from tests.team import services

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("DATABASE_URL", "mysql://forge:secret@db/forge"),
        ("DATABASE_URL", "postgresql://forge:secret@db"),
        ("REDIS_URL", "secret@localhost:6379"),
        ("FORGE_STORE", "gs://bucket"),
        ("FORGE_LOG_FORMAT", "xml"),
    ],
)
def test_a_bad_setting_is_named_and_its_secret_is_not_shown(tmp_path, setting, value):
    done = forge("token", home=tmp_path, **{setting: value})

    assert (done.returncode, f"{setting} must" in done.stderr) == (2, True)
    assert "secret" not in done.stderr


def test_redis_counts_only_beside_postgresql_and_its_certificate_is_checked(monkeypatch):
    monkeypatch.setenv("REDIS_URL", "rediss://redis.example/1")
    monkeypatch.setenv("DATABASE_URL", "")
    assert profiles.redis_url(Env()) == ""
    monkeypatch.setenv("DATABASE_URL", "postgresql:///forge")
    assert profiles.redis_url(Env()).endswith("?ssl_cert_reqs=required")


def test_a_bucket_streams_seeks_checks_and_tells_an_outage_from_damage(
    settings, monkeypatch, transactional_db
):
    content = random.Random(1).randbytes(20 << 20)  # more than one part
    with services.S3() as s3:
        for name, value in s3.env.items():
            monkeypatch.setenv(name, value)
        settings.STORAGES = settings.STORAGES | {"blobs": profiles.store(Env(), Path())}
        large, empty, rotten = (store.put_bytes(data) for data in (content, b"", b"sound"))
        store.storages["blobs"].save(store.name_of(rotten.sha256), io.BytesIO(b"rotten"))

        assert [store.read_bytes(blob.sha256) for blob in (large, empty)] == [content, b""]
        with store.open_seekable(large.sha256) as file:
            for start in (19 << 20, 5, 600_000, 9 << 20, len(content) - 10, len(content) + 10):
                file.seek(start)
                assert file.read(1000) == content[start : start + 1000]
        for sha256 in (rotten.sha256, "0" * 64):
            with pytest.raises(DamagedBlob):
                store.read_bytes(sha256)
        assert (store.keep(large.sha256), store.keep("0" * 64)) == (True, False)
    with pytest.raises(Outage):
        store.read_bytes(large.sha256)


def test_a_lock_keeps_another_thread_out_even_while_its_holder_rests(transactional_db):
    order = []

    def contend():
        with locks.exclusive("name"):
            order.append("second")
        connection.close()

    with locks.exclusive("name"):
        locks.rest()
        (other := threading.Thread(target=contend)).start()
        other.join(0.5)
        order.append("first")
    other.join()

    assert order == ["first", "second"]


def test_threads_that_never_close_their_connection_do_not_use_up_the_pool(transactional_db):
    counts = []
    for _ in range(30):
        (thread := threading.Thread(target=lambda: counts.append(Log.objects.count()))).start()
        thread.join()

    assert counts == [0] * 30


def test_a_database_that_a_newer_forge_migrated_is_left_alone(transactional_db, monkeypatch):
    monkeypatch.setattr(database, "_stamp", lambda: 1)
    recorder = MigrationRecorder(connection)
    recorder.record_applied("missions", "9999_later")
    try:
        with pytest.raises(Unavailable, match="Upgrade Forge"):
            database.ensure_migrated()
    finally:
        recorder.record_unapplied("missions", "9999_later")


def test_another_programs_database_is_left_alone_and_one_that_is_down_is_named(tmp_path):
    with services.Postgres() as postgres:
        url = postgres.create("shop")
        with psycopg.connect(url, autocommit=True) as shop:
            shop.execute("CREATE TABLE orders ()")
            foreign = forge("token", home=tmp_path, DATABASE_URL=url)
            tables = shop.execute("SELECT count(*) FROM pg_stat_user_tables").fetchone()
    down = forge("token", home=tmp_path, DATABASE_URL=url)

    assert (foreign.returncode, "(orders)" in foreign.stderr, tables) == (3, True, (1,))
    assert (down.returncode, "Connection refused" in down.stderr) == (3, True)


def test_in_compose_only_the_broker_reaches_docker_and_it_has_no_secret():
    defined = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    broker = defined["broker"]

    assert [name for name, service in defined.items() if "docker.sock" in str(service)] == [
        "broker"
    ]
    assert (broker["network_mode"], broker.keys() & {"environment", "env_file"}) == ("none", set())
    assert "home:" not in str(broker["volumes"])
    # It sees the host's processes, and as their user or with a capability could read their secrets.
    assert (broker["user"], broker["cap_drop"]) == ("forge-broker", ["ALL"])
    assert not broker.keys() & {"cap_add", "privileged"}


def test_under_systemd_only_the_broker_reaches_docker_and_it_has_no_secret():
    units = {}
    for path in DEPLOY.glob("systemd/*.service"):
        (parser := configparser.ConfigParser(strict=False)).read(path)
        units[path.stem] = parser["Service"]
    broker = units.pop("forge-broker")

    assert "docker" in broker["SupplementaryGroups"]
    assert not any(name.startswith("environment") for name in broker)
    assert len(units) == 2
    for unit in units.values():
        assert "docker" not in unit.get("SupplementaryGroups", "")
        assert unit["User"] != broker["User"]
        assert str(Path(unit["EnvironmentFile"]).parent) in broker["InaccessiblePaths"]

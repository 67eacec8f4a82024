"""The maintenance commands, on 100,000 missions' rows, 20,000 files and one file of 2 GB."""

import os
import random
import shutil
import uuid

from django.conf import settings
from django.db import connection, transaction

from evidence import audit, store
from evidence.models import Event, Log
from missions.models import Attempt, InputFile, Mission, Operation, Task
from tests.benchmarks.measuring import timed, watched
from tests.benchmarks.table import Row
from tests.missions.lab import FORGE, Lab
from tests.team.services import S3, Postgres, Redis

MISSIONS, FILES, LARGE_MB = 100_000, 20_000, 2000


def multiply(mission, bundles):
    """Copies of a real mission's rows, with ids of their own."""
    originals = {
        model: list(model.objects.all())
        for model in (Mission, Task, Attempt, Operation, Log, Event)
    }
    for _ in range(MISSIONS // 1000):
        ids = [[uuid.uuid4() for _ in range(3)] for _ in range(1000)]
        with transaction.atomic(), connection.cursor() as cursor:
            for model, found in originals.items():
                fields = [f for f in model._meta.concrete_fields if not f.db_returning]
                for row in found:
                    values = {
                        f.column: f.get_db_prep_save(getattr(row, f.attname), connection)
                        for f in fields
                    }
                    columns = ", ".join(map(connection.ops.quote_name, values))
                    marks = ", ".join(["%s"] * len(values))
                    cursor.executemany(
                        f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks})",
                        [_copy(row, values, *each, random.choice(bundles)) for each in ids],
                    )


def _copy(row, values, mission, task, attempt, bundle):
    own = {Task: task, Attempt: attempt}.get(type(row), mission)
    new = {"id": own.hex, "mission_id": mission.hex, "log_id": mission.hex, "task_id": task.hex}
    new |= {"key": task.hex + values.get("key", "")[32:], "bundle_sha256": bundle}
    return [new.get(column, value) for column, value in values.items()]


def fill(folder):
    mission = Lab(folder).run("print('accuracy: 0.8')")
    sizes = [int(random.lognormvariate(9, 1)) for _ in range(FILES)]
    stored = audit.in_parallel(lambda size: store.put_bytes(os.urandom(size)), sizes)
    names = [blob.sha256 for _, blob in stored]
    multiply(mission, names)
    large = store.put_chunks(os.urandom(1 << 20) for _ in range(LARGE_MB))
    InputFile.objects.create(sha256=large.sha256)


def commands(profile, env, *lines):
    for label, *arguments in lines:
        before = sum(os.times()[2:4])
        seconds, peak = watched(FORGE, *arguments, env=os.environ | env)
        note = f"{sum(os.times()[2:4]) - before:.0f} s of CPU, {peak:.0f} MB"
        yield Row(f"`forge {arguments[0]}`{label}, {profile}", seconds, note=note)


def rows(options):
    folder = options.folder
    fill(folder)
    yield Row(
        "A plain copy of the store, unchecked",
        timed(lambda: (shutil.copytree(settings.FORGE_HOME / "store", folder / "copy"), os.sync())),
    )
    shutil.rmtree(folder / "copy")

    def upkeep(name):
        backups = [("", "backup", folder / name), (" again", "backup", folder / name)]
        return [*backups, ("", "gc"), ("", "reconcile"), ("", "fsck")]

    restore = ("", "restore", folder / "first")
    yield from commands("SQLite and a folder", {}, *upkeep("first"))
    yield from commands("SQLite and a folder", {"FORGE_HOME": str(folder / "home")}, restore)
    shutil.rmtree(folder / "home")
    with Postgres(durable=True) as postgres, Redis() as redis, S3() as s3:
        team = {"DATABASE_URL": postgres.create("forge"), "REDIS_URL": redis.url, **s3.env}
        team["FORGE_HOME"] = str(folder / "team")
        yield from commands("PostgreSQL and S3", team, restore, *upkeep("second"))

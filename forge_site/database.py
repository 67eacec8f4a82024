"""Keeps the embedded database migrated, at the cost of one query when it already is."""

import zlib

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection


def ensure_migrated() -> None:
    import django

    names = [
        f"{app}/{path.name}"
        for app in ("evidence", "missions", "studio", "forge_site")
        for path in sorted((settings.BASE_DIR / app / "migrations").glob("0*.py"))
    ]
    # The lowest bit says that the admin's table is there too, which not every command needs.
    schema = zlib.crc32(" ".join([django.__version__, *names]).encode()) >> 2 << 1
    stamp = schema | apps.is_installed("django.contrib.admin")
    enough = (stamp, stamp | 1)
    if (settings.FORGE_HOME / "forge.sqlite3").exists() and _stamp() in enough:
        return
    from filelock import FileLock

    with FileLock(settings.FORGE_HOME / "migrate.lock"):
        if _stamp() not in enough:
            call_command("migrate", verbosity=0, skip_checks=True)
            with connection.cursor() as cursor:
                cursor.execute(f"PRAGMA user_version = {stamp}")


def _stamp() -> int:
    with connection.cursor() as cursor:
        return cursor.execute("PRAGMA user_version").fetchone()[0]

"""Keeps the database migrated, at the cost of one query when it already is."""

import zlib

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from evidence import locks
from evidence.errors import Unavailable

_APPS = ("evidence", "missions", "studio", "forge_site")


def ensure_migrated() -> None:
    import django

    ours = [
        (app, path.stem)
        for app in _APPS
        for path in sorted((settings.BASE_DIR / app / "migrations").glob("0*.py"))
    ]
    # The lowest bit says that the admin's table is there too, which not every command needs.
    schema = zlib.crc32(repr([django.__version__, ours]).encode()) >> 2 << 1
    stamp = schema | apps.is_installed("django.contrib.admin")
    enough = (stamp, stamp | 1)
    made = settings.FORGE_TEAM or (settings.FORGE_HOME / "forge.sqlite3").exists()
    if made and _stamp() in enough:
        return
    with locks.exclusive("migrate"):
        if _stamp() not in enough:
            _refuse_what_is_not_ours(set(ours))
            call_command("migrate", verbosity=0, skip_checks=True)
            with connection.cursor() as cursor:
                place = "COMMENT ON TABLE django_migrations IS '{}'"
                cursor.execute(
                    (place if settings.FORGE_TEAM else "PRAGMA user_version = {}").format(stamp)
                )


def _stamp() -> int:
    comment = "SELECT obj_description(to_regclass('django_migrations'), 'pg_class')"
    with connection.cursor() as cursor:
        cursor.execute(comment if settings.FORGE_TEAM else "PRAGMA user_version")
        return int(cursor.fetchone()[0] or 0)


def _refuse_what_is_not_ours(ours: set[tuple[str, str]]) -> None:
    from django.db.migrations.recorder import MigrationRecorder

    applied = MigrationRecorder(connection).applied_migrations()
    # DATABASE_URL is a common name, which a shell may hold for some other program.
    known = ("django_", "auth_", *(f"{app}_" for app in _APPS))
    foreign = [
        name for name in connection.introspection.table_names() if not name.startswith(known)
    ]
    if foreign and not applied.keys() & ours:
        raise Unavailable(
            f"DATABASE_URL names a database with another program's tables ({foreign[0]}). "
            "Give Forge an empty one, or unset it."
        )
    if unknown := sorted(f"{app}.{name}" for app, name in applied.keys() - ours if app in _APPS):
        raise Unavailable(
            f"A newer Forge has migrated this database ({unknown[0]}). Upgrade Forge."
        )

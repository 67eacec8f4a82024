"""The tables that a backup is loaded into: none of today's, but those of its own release."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model

from evidence.errors import BadInput
from forge_site.upkeep import layout

# What merely starting Forge, or signing in as its owner, fills.
_BOOKKEEPING = {
    "auth_group",
    "auth_group_permissions",
    "auth_permission",
    "auth_user_groups",
    "django_content_type",
    "django_migrations",
    "django_session",
    "evidence_installation",
    "forge_site_membership",
    "forge_site_token",
    "missions_host",
    "studio_balance",
    "studio_bot",
    "studio_spendingday",
}
_SQLITE_INDEXES = """
    SELECT 'DROP INDEX "' || name || '"', sql FROM sqlite_master
    WHERE type = 'index' AND tbl_name = %(name)s AND sql IS NOT NULL
"""
_POSTGRES_INDEXES = """
    SELECT 'DROP INDEX ' || indexrelid::regclass, pg_get_indexdef(indexrelid) FROM pg_index
    WHERE indrelid = %(name)s::regclass AND NOT indisunique
    UNION ALL
    SELECT
        format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
        format('ALTER TABLE %%s ADD CONSTRAINT %%I ', conrelid::regclass, conname)
            || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE conrelid = %(name)s::regclass AND contype = 'f'
"""


def our_tables() -> list[str]:
    prefixes = ("django_", *(f"{app.label}_" for app in apps.get_app_configs()))
    return [name for name in connection.introspection.table_names() if name.startswith(prefixes)]


def tables_in_use() -> list[str]:
    """Asks in plain SQL, as the database may be at any state of migration."""
    used = []
    with connection.cursor() as cursor:
        for name in sorted(set(our_tables()) - _BOOKKEEPING):
            others = "WHERE username != 'owner'" * (name == "auth_user")
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(name)} {others} LIMIT 1")
            used += [name] * bool(cursor.fetchone())
    return used


def check_known(manifest: layout.Manifest) -> None:
    if unknown := sorted(set(manifest.migrations) - MigrationLoader(None).graph.nodes.keys()):
        step = ".".join(unknown[0])
        raise BadInput(f"{layout.newer(manifest.release)} This one lacks the migration {step}.")


@contextmanager
def one_transaction() -> Iterator[None]:
    """Both databases roll back changes of schema too, so a crash leaves what was there."""
    # SQLite alters tables only with this off, and cannot turn it off in a transaction.
    with connection.constraint_checks_disabled(), transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield
    ContentType.objects.clear_cache()


def start_afresh(migrations: list[tuple[str, str]]) -> dict[str, type[Model]]:
    """Empty tables as those migrations left them, and the model of each."""
    quote, cascade = connection.ops.quote_name, "CASCADE" * (connection.vendor == "postgresql")
    with connection.cursor() as cursor:
        for name in our_tables():
            cursor.execute(f"DROP TABLE {quote(name)} {cascade}")
        executor = _executor()
        plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
        then = [(step, False) for step, _ in plan if (step.app_label, step.name) in migrations]
        state = executor.migrate(migrations, then)
        models = {m._meta.db_table: m for m in state.apps.get_models(include_auto_created=True)}
        for name in models:  # A migration may have seeded it.
            cursor.execute(f"DELETE FROM {quote(name)}")
    return models


@contextmanager
def unindexed(tables: list[str]) -> Iterator[None]:
    """Indexing and checking full tables once is much faster than doing so row by row."""
    postgres, again = connection.vendor == "postgresql", []
    with connection.cursor() as cursor:
        if not postgres:
            cursor.execute("PRAGMA cache_size = -32000")  # in KiB
        for name in tables:
            cursor.execute(_POSTGRES_INDEXES if postgres else _SQLITE_INDEXES, {"name": name})
            for drop, create in cursor.fetchall():
                cursor.execute(drop)
                again.append(create)
        yield
        for create in again:
            cursor.execute(create)


def catch_up(models: list[type[Model]]) -> None:
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            cursor.execute(f"ANALYZE {', '.join(model._meta.db_table for model in models)}")
    connection.check_constraints()
    executor = _executor()
    executor.migrate(executor.loader.graph.leaf_nodes())
    ContentType.objects.clear_cache()
    call_command("migrate", verbosity=0, skip_checks=True)  # adds the newer permissions


def _executor() -> MigrationExecutor:
    def settle(action: str, *_: object) -> None:
        # PostgreSQL alters no table while checks of its rows wait for the commit.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    return MigrationExecutor(connection, settle)

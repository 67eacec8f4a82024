"""A table's rows as lines of JSON that SQLite and PostgreSQL both give and take.

Rows pass as the drivers' own values, not as models: a backup is loaded into the tables of the
release that wrote it. A UUID is 32 hex digits, a time is UTC, and a JSON column is its text.
"""

import gzip
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from django.db import connection
from django.db.models import Model
from pydantic_core import from_json, to_json

from forge_site.upkeep.layout import Table

_ROWS_AT_ONCE = 500
# Each escape is matched in turn, so that an escaped backslash cannot begin another.
_ESCAPE = re.compile(r"\\(?:ud[89ab]..\\ud[c-f]..|(u0000|ud[89a-f]..)|.)", re.IGNORECASE)


def _selected(field: Any) -> str:
    """Spelled by the database, which is faster than making objects of them first."""
    kind, name = field.db_type(connection), connection.ops.quote_name(field.column)
    if kind == "uuid":
        return f"replace({name}::text, '-', '')"
    if kind == "timestamp with time zone":
        spelled = f"to_char({name} AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US')"
        return f"replace({spelled}, '.000000', '')"
    return f"CAST({name} AS text)" if kind in ("datetime", "json", "jsonb") else name


def _columns(model: type[Model]) -> dict[str, Any]:
    return {str(field.column): field for field in model._meta.local_concrete_fields}


def dump(model: type[Model], path: Path) -> Table:
    quote, columns = connection.ops.quote_name, _columns(model)
    selected = ", ".join(map(_selected, columns.values()))
    count = 0
    with connection.chunked_cursor() as cursor, gzip.open(path, "wb", compresslevel=1) as file:
        cursor.execute(f"SELECT {selected} FROM {quote(model._meta.db_table)}")
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            file.write(b"\n".join(map(to_json, rows)) + b"\n")
            count += len(rows)
    return Table(columns=list(columns), rows=count)


def load(model: type[Model], table: Table, path: Path) -> Counter[str]:
    """Counts, by column, the values that PostgreSQL could not hold as they were."""
    quote, fields = connection.ops.quote_name, _columns(model)
    name, altered = model._meta.db_table, Counter[str]()
    into = f"{quote(name)} ({', '.join(map(quote, table.columns))})"
    postgres = connection.vendor == "postgresql"
    fitting = _for_postgres if postgres else _for_sqlite
    fits = [(at, fit) for at, key in enumerate(table.columns) if (fit := fitting(fields[key]))]

    def rows() -> Iterator[list[Any]]:
        with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
            for row in map(from_json, file):
                for at, fit in fits:
                    if (value := row[at]) and (fitted := fit(value)) != value:
                        row[at] = fitted
                        altered[f"{name}.{table.columns[at]}"] += postgres
                yield row

    with connection.cursor() as cursor, connection.wrap_database_errors:
        if postgres:
            with cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows():
                    copy.write_row(row)
        else:
            marks = ", ".join(["%s"] * len(table.columns))
            left = rows()
            # In batches: Django holds on to all that one call is given.
            while batch := list(islice(left, _ROWS_AT_ONCE)):
                cursor.executemany(f"INSERT INTO {into} VALUES ({marks})", batch)
    return +altered


def _for_postgres(field: Any) -> Callable[[str], str] | None:
    """SQLite holds NUL, half a surrogate pair and more than a column's length. PostgreSQL won't."""
    kind = field.db_type(connection)
    if kind == "jsonb":
        return _without_bad_escapes
    if kind == "text" or kind.startswith("varchar"):
        limit = getattr(field, "target_field", field).max_length if kind != "text" else None
        return lambda text: text.replace("\0", "\ufffd")[:limit]
    return None


def _without_bad_escapes(text: str) -> str:
    if "\\u" not in text:
        return text
    return _ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text)


def _for_sqlite(field: Any) -> Callable[[str], str] | None:
    """SQLite compares JSON as text, so it must be spelled as Django spells it."""
    if field.get_internal_type() != "JSONField":
        return None
    return lambda text: text if text.isascii() else json.dumps(json.loads(text))

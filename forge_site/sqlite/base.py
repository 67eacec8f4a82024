"""Django's SQLite back end. A server's requests and tasks hand their connections on.

A new connection reads the whole schema first, which takes longer than most requests' queries.
"""

import sqlite3
from contextlib import suppress
from typing import Any

from django.db.backends.sqlite3 import base

KEPT = 4
_idle: list[sqlite3.Connection] = []


class DatabaseWrapper(base.DatabaseWrapper):
    reusing = False  # `forge serve` sets it; a command closes, so that the log is folded in

    def get_new_connection(self, conn_params: Any) -> Any:
        with suppress(IndexError):
            return _idle.pop()
        return super().get_new_connection(conn_params)

    def _close(self) -> None:
        used = self.connection
        clean = used and not (used.in_transaction or self.errors_occurred)
        if self.reusing and clean and len(_idle) < KEPT:
            _idle.append(used)
        else:
            super()._close()  # type: ignore[misc]

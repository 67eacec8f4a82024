"""Django's PostgreSQL back end, with a pool that short-lived threads cannot drain."""

import threading
import weakref
from typing import Any

import psycopg
from django.db.backends.postgresql import base


class _ThreadLife:
    """Only a thread's own storage refers to this, so it goes when the thread ends."""


_thread = threading.local()
_trouble = threading.Event()  # until the server has been reached, and after it was lost
_trouble.set()


class DatabaseWrapper(base.DatabaseWrapper):
    advisory_locks = 0
    _at_thread_end: weakref.finalize | None = None

    def get_new_connection(self, conn_params: Any) -> Any:
        connection = self._live_connection(conn_params)
        if pool := self.pool:
            life = _thread.__dict__.setdefault("life", _ThreadLife())
            self._at_thread_end = weakref.finalize(life, pool.putconn, connection)
            self._at_thread_end.atexit = False
        return connection

    def _live_connection(self, conn_params: Any) -> Any:
        """The pool's own check sleeps longer after each dead one, and a restart kills them all."""
        while True:
            if self.pool and not self.pool.get_stats().get("pool_available") and _trouble.is_set():
                # The pool would wait, and not say why. A dead server or bad password shows here.
                self.Database.connect(**conn_params).close()
                _trouble.clear()
            connection = super().get_new_connection(conn_params)
            if not self.pool:
                return connection
            try:
                self.pool.check_connection(connection)
            except psycopg.Error:
                _trouble.set()
                self.pool.putconn(connection)
            else:
                return connection

    def _close(self) -> None:
        if self._at_thread_end:
            self._at_thread_end.detach()
        if self.advisory_locks and self.connection:
            self.connection.close()  # Its next user must not inherit them.
        if self.errors_occurred:
            _trouble.set()
        super()._close()  # type: ignore[misc]

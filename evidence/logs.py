"""Log lines that name the mission or run they are about, as text or as JSON."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_subject: ContextVar[dict[str, str]] = ContextVar("subject")


@contextmanager
def about(**ids: object) -> Iterator[None]:
    token = _subject.set(_subject.get({}) | {name: str(value) for name, value in ids.items()})
    try:
        yield
    finally:
        _subject.reset(token)


class Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        ids = "".join(f" {name}={value}" for name, value in _subject.get({}).items())
        return f"{self.formatTime(record)} {record.levelname} {record.name}{ids}: {record.message}"


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **_subject.get({}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)

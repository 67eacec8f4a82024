"""What all search services share: the time limit, the pause after failures, and rate limits."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

from django.conf import settings
from filelock import FileLock, Timeout

from missions.downloads import BadStatus, DownloadError, download
from studio.services import seconds_to_wait

SEARCH_SECONDS = 12.0
FAILURES_BEFORE_PAUSE = 3
PAUSE_SECONDS = 30.0
MAX_REPLY_BYTES = 5 << 20


class SearchFailed(Exception):
    def __init__(self, message: str, *, status: int | None = None, wait: float = 0) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait


@dataclass
class Breaker:
    failures: int = 0
    paused_until: float = 0.0

    @property
    def paused(self) -> bool:
        return time.monotonic() < self.paused_until

    def record(self, worked: bool) -> None:
        self.failures = 0 if worked else self.failures + 1
        if self.failures >= FAILURES_BEFORE_PAUSE:
            self.paused_until = time.monotonic() + PAUSE_SECONDS


# By service, shared by the runs of this process.
breakers: dict[str, Breaker] = defaultdict(Breaker)


def get(url: str, params: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> bytes:
    """`url` is a public service's or comes from the settings, so its host is allowed."""
    try:
        with download(
            f"{url}?{urlencode(params)}",
            max_bytes=MAX_REPLY_BYTES,
            seconds=SEARCH_SECONDS,
            allow=[urlsplit(url).hostname or ""],
            headers=headers,
        ) as found:
            return b"".join(found.chunks())
    except BadStatus as error:
        wait = seconds_to_wait(error.retry_after) or 0
        raise SearchFailed(str(error), status=error.status, wait=wait) from None
    except DownloadError as error:
        raise SearchFailed(str(error)) from None


def get_json(url: str, params: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> Any:
    return json.loads(get(url, params, headers))


@contextmanager
def paced(name: str, interval: float) -> Iterator[None]:
    """One request at a time, `interval` apart, over all processes that share FORGE_HOME."""
    stamp = settings.FORGE_HOME / "locks" / f"{name}.last"
    give_up = time.time() + SEARCH_SECONDS - interval
    try:
        with FileLock(stamp.with_suffix(".lock"), timeout=max(give_up - time.time(), 0)):
            with suppress(FileNotFoundError):
                time.sleep(min(max(stamp.stat().st_mtime + interval - time.time(), 0), interval))
            try:
                yield
            finally:
                stamp.touch()
    except Timeout:
        raise SearchFailed("too many queries are waiting for their turn") from None

"""Counts of recent events, in Django's cache. While that is down, each process counts alone."""

import hashlib
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from django.core.cache import BaseCache, caches
from django.core.cache.backends.locmem import LocMemCache

from evidence.errors import Refusal

REST_SECONDS = 5  # so that a cache which hangs does not delay every request
T = TypeVar("T")
logger = logging.getLogger(__name__)

_spare = LocMemCache("counters", {"OPTIONS": {"MAX_ENTRIES": 100_000}})
_resting_until = 0.0


class TooOften(Refusal):
    http_status = 429

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.http_headers = {"Retry-After": str(seconds)}


@cache
def _shared() -> BaseCache:
    # Under ASGI, `django.core.cache.cache` would connect to Redis anew for each request.
    return caches.create_connection("default")


def _with_a_cache(act: Callable[[BaseCache], T]) -> T:
    global _resting_until
    if time.monotonic() >= _resting_until:
        try:
            return act(_shared())
        except Exception as error:
            _resting_until = time.monotonic() + REST_SECONDS
            logger.warning("The cache does not answer, so this process counts alone: %s", error)
    return act(_spare)


@dataclass(frozen=True)
class Counter:
    """Allows `most` events in each window of `seconds` on the clock."""

    subject: str
    most: int
    seconds: int

    def _key(self) -> str:
        digest = hashlib.sha256(self.subject.encode(errors="replace")).hexdigest()[:32]
        return f"count:{digest}:{int(time.time() // self.seconds)}"

    def count(self, refusal: str) -> None:
        """`refusal` may hold %(most)s and %(seconds)s."""
        key = self._key()

        def raised(store: BaseCache) -> int:
            with suppress(ValueError):
                return store.incr(key)
            return 1 if store.add(key, 1, 2 * self.seconds) else store.incr(key)

        if _with_a_cache(raised) > self.most:
            left = math.ceil(self.seconds - time.time() % self.seconds)
            raise TooOften(refusal % {"most": self.most, "seconds": left}, left)

    def take_back(self) -> None:
        def lowered(store: BaseCache) -> None:
            with suppress(ValueError):  # The window has ended, or the cache was flushed.
                store.decr(self._key())

        _with_a_cache(lowered)

"""WebSockets for signed-in pages: one run's log, and news of any run."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Hashable
from contextlib import ExitStack, aclosing, suppress
from typing import Any
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.contrib.auth import get_user
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, QueryDict

from evidence import events, feed

BATCH = 2000
SECONDS_BETWEEN_NEWS = 0.1


async def _growth(*topics: feed.Topic) -> AsyncGenerator[None, None]:
    """Yields at once, and again whenever there has been news since the last time."""
    loop, more = asyncio.get_running_loop(), asyncio.Event()

    def ring() -> None:
        with suppress(RuntimeError):  # The server is closing.
            loop.call_soon_threadsafe(more.set)

    with ExitStack() as stack:
        for topic in topics:
            stack.enter_context(feed.subscribed(topic, ring))
        while True:
            more.clear()
            yield
            await more.wait()


class _Reads:
    """Sockets that wake together share one trip to the database, and any read that is the same."""

    def __init__(self) -> None:
        self._wanted: set[tuple[Any, ...]] = set()
        self._trip: asyncio.Task[dict[tuple[Any, ...], Any]] | None = None

    async def __call__(self, read: Callable[..., Any], *arguments: Hashable) -> Any:
        self._wanted.add(key := (read, *arguments))
        self._trip = self._trip or asyncio.create_task(self._go())
        return (await asyncio.shield(self._trip))[key]

    async def _go(self) -> dict[tuple[Any, ...], Any]:
        # Whoever asks from now on may have heard of rows that this trip will not see.
        wanted, self._wanted, self._trip = self._wanted, set(), None
        return await database_sync_to_async(lambda: {key: key[0](*key[1:]) for key in wanted})()


_read = _Reads()


def _signed_in(session_key: str) -> bool:
    request = HttpRequest()
    request.session = SessionStore(session_key)
    return get_user(request).is_authenticated


def _batch(run_id: UUID, after: int) -> list[dict]:
    # Making a model of each row would double the time that a long log takes to arrive.
    rows = events.after(run_id, after).values("number", "kind", "at", "data")[:BATCH]
    return [{**row, "at": row["at"].isoformat()} for row in rows]


class _SignedOut(Exception):
    pass


class _Sending(AsyncJsonWebsocketConsumer):
    sender: asyncio.Task | None = None

    async def send_for_ever(self, query: QueryDict) -> None:
        raise NotImplementedError

    async def connect(self) -> None:
        if not self.scope["user"].is_authenticated:
            await self.close()
            return
        await self.accept()
        self.sender = asyncio.create_task(self._send())
        # Whatever stops the sender, the client reconnects and resumes.
        self.sender.add_done_callback(self._hang_up)

    async def send_json(self, content: object, close: bool = False) -> None:
        # Asked afresh each time: signing out, or losing the account, must end an open socket too.
        if not await _read(_signed_in, self.scope["session"].session_key):
            raise _SignedOut
        await super().send_json(content, close)

    async def _send(self) -> None:
        with suppress(_SignedOut, OSError):  # The latter is how a server says that the page left.
            await self.send_for_ever(QueryDict(self.scope["query_string"]))

    def _hang_up(self, sender: asyncio.Task) -> None:
        if not sender.cancelled():
            self.sender = asyncio.create_task(self._close_if_open())

    async def _close_if_open(self) -> None:
        with suppress(OSError, RuntimeError):
            await self.close()

    async def receive(self, *args: object, **kwargs: object) -> None:
        pass

    async def disconnect(self, code: int) -> None:
        if self.sender:
            self.sender.cancel()


class LogConsumer(_Sending):
    """Every event after `?after=N`, in order, as JSON lists."""

    async def send_for_ever(self, query: QueryDict) -> None:
        run_id, after = self.scope["url_route"]["kwargs"]["run_id"], query.get("after", "")[:9]
        last = int(after) if after.isdecimal() else 0
        async with aclosing(_growth(run_id)) as growth:
            async for _ in growth:
                while batch := await _read(_batch, run_id, last):
                    await self.send_json(batch)
                    last = batch[-1]["number"]
                    if len(batch) < BATCH:
                        break


class NewsConsumer(_Sending):
    """For lists: says "more" when any run has logged an event of `?kinds=A B`."""

    async def send_for_ever(self, query: QueryDict) -> None:
        # The first message covers the time between the page and its socket.
        async with aclosing(_growth(*query.get("kinds", "").split()[:50])) as growth:
            async for _ in growth:
                await self.send_json("more")
                await asyncio.sleep(SECONDS_BETWEEN_NEWS)

"""WebSockets for signed-in pages: one run's log, and news of any run."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing, suppress
from uuid import UUID

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer
from django.contrib.sessions.backends.db import SessionStore
from django.http import QueryDict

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
        session = SessionStore(self.scope["session"].session_key)
        if not (await get_user({"session": session})).is_authenticated:
            raise _SignedOut
        await super().send_json(content, close)

    async def _send(self) -> None:
        with suppress(_SignedOut):
            await self.send_for_ever(QueryDict(self.scope["query_string"]))

    def _hang_up(self, sender: asyncio.Task) -> None:
        if not sender.cancelled():
            self.sender = asyncio.create_task(self.close())

    async def receive(self, *args: object, **kwargs: object) -> None:
        pass

    async def disconnect(self, code: int) -> None:
        if self.sender:
            self.sender.cancel()


@database_sync_to_async
def _batch(run_id: UUID, after: int) -> list[dict]:
    # Making a model of each row would double the time that a long log takes to arrive.
    rows = events.after(run_id, after).values("number", "kind", "at", "data")[:BATCH]
    return [{**row, "at": row["at"].isoformat()} for row in rows]


class LogConsumer(_Sending):
    """Every event after `?after=N`, in order, as JSON lists."""

    async def send_for_ever(self, query: QueryDict) -> None:
        run_id, after = self.scope["url_route"]["kwargs"]["run_id"], query.get("after", "")[:9]
        last = int(after) if after.isdecimal() else 0
        async with aclosing(_growth(run_id)) as growth:
            async for _ in growth:
                while batch := await _batch(run_id, last):
                    await self.send_json(batch)
                    last = batch[-1]["number"]


class NewsConsumer(_Sending):
    """For lists: says "more" when any run has logged an event of `?kinds=A B`."""

    async def send_for_ever(self, query: QueryDict) -> None:
        # The first message covers the time between the page and its socket.
        async with aclosing(_growth(*query.get("kinds", "").split()[:50])) as growth:
            async for _ in growth:
                await self.send_json("more")
                await asyncio.sleep(SECONDS_BETWEEN_NEWS)

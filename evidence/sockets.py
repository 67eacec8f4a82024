"""A run's log over a WebSocket: every event after `?after=N`, in order, as JSON lists."""

import asyncio
import re
from contextlib import suppress
from uuid import UUID

from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer

from evidence import events, feed

BATCH = 500


@database_sync_to_async
def _batch(run_id: UUID, after: int) -> list[dict]:
    return [event.as_json() for event in events.after(run_id, after)[:BATCH]]


class LogConsumer(AsyncJsonWebsocketConsumer):
    sender: asyncio.Task | None = None

    async def connect(self) -> None:
        if not self.scope["user"].is_authenticated:
            await self.close()
            return
        await self.accept()
        after = re.search(rb"\bafter=(\d{1,9})", self.scope["query_string"])
        run_id = self.scope["url_route"]["kwargs"]["run_id"]
        self.sender = asyncio.create_task(self._send_from(run_id, int(after[1]) if after else 0))
        # Whatever stops the sender, the client reconnects and resumes.
        self.sender.add_done_callback(self._hang_up)

    def _hang_up(self, sender: asyncio.Task) -> None:
        if not sender.cancelled():
            self.sender = asyncio.create_task(self.close())

    async def _send_from(self, run_id: UUID, last: int) -> None:
        loop, more = asyncio.get_running_loop(), asyncio.Event()

        def ring() -> None:
            with suppress(RuntimeError):  # The server is closing.
                loop.call_soon_threadsafe(more.set)

        with feed.subscribed(run_id, ring):
            while True:
                more.clear()
                while batch := await _batch(run_id, last):
                    await self.send_json(batch)
                    last = batch[-1]["number"]
                await more.wait()

    async def receive(self, *args: object, **kwargs: object) -> None:
        pass

    async def disconnect(self, code: int) -> None:
        if self.sender:
            self.sender.cancel()

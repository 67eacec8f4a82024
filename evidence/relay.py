"""Carries the feed's news between processes, through the channel layer, on one thread's loop."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from uuid import UUID, uuid4

from channels.layers import get_channel_layer

_GROUP = "feed"
_PAUSE_SECONDS = 1
_SENDER = uuid4().hex
logger = logging.getLogger(__name__)

_lock = threading.Lock()
_loop = asyncio.new_event_loop()
# What is lost here, the watchers' pollers find a little later.
_outgoing: asyncio.Queue[tuple[str, int, str]] = asyncio.Queue(10_000)
_tasks: dict[str, object] = {}


def send(run_id: UUID, number: int, kind: str) -> None:
    def queue() -> None:
        with suppress(asyncio.QueueFull):
            _outgoing.put_nowait((run_id.hex, number, kind))

    _keep_running("send", _send_for_ever)
    _loop.call_soon_threadsafe(queue)


def listen(announce: Callable[[UUID, int, str], None]) -> None:
    async def receive_for_ever() -> None:
        layer = get_channel_layer()
        channel = await layer.new_channel()
        await layer.group_add(_GROUP, channel)
        while True:
            message = await layer.receive(channel)
            for run_id, number, kind in message["news"] * (message["sender"] != _SENDER):
                announce(UUID(run_id), number, kind)

    _keep_running("listen", receive_for_ever)


async def _send_for_ever() -> None:
    while True:
        news = [await _outgoing.get()]
        news += [_outgoing.get_nowait() for _ in range(_outgoing.qsize())]
        await get_channel_layer().group_send(_GROUP, {"sender": _SENDER, "news": news})


def _keep_running(name: str, work: Callable[[], Awaitable[None]]) -> None:
    async def again_and_again() -> None:
        while True:
            try:
                await work()
            except Exception as error:
                logger.warning("The event feed cannot %s through Redis: %s", name, error)
                await asyncio.sleep(_PAUSE_SECONDS)

    with _lock:
        if not _tasks:
            threading.Thread(target=_loop.run_forever, name="relay", daemon=True).start()
        if name not in _tasks:
            _tasks[name] = asyncio.run_coroutine_threadsafe(again_and_again(), _loop)

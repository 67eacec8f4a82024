"""Queues messages. A key that was used before queues nothing."""

import threading
from typing import Any

from django.db import transaction

from studio.deliveries.models import Delivery
from studio.telegram import api, text

bell = threading.Event()  # wakes this process's courier, if it has one


def queue(key: str, channel: str, address: str, **fields: Any) -> None:
    _, created = Delivery.objects.get_or_create(
        key=key, defaults={"channel": channel, "address": address, **fields}
    )
    if created:
        transaction.on_commit(bell.set)


def tell(key: str, chat: str, line: str, page: str = "") -> None:
    parts = text.Message().add(line).link(page).parts()
    queue(f"{key}:{chat}", Delivery.Channel.TELEGRAM, chat, parts=parts)


def tell_all(key: str, line: str, page: str = "") -> None:
    for chat in api.served_chats():
        tell(key, chat, line, page)

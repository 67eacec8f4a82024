"""Answers one incoming message. The reply's key is the proof that it has been handled."""

import logging
import re
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, transaction
from django.utils import timezone

from evidence.errors import Refusal
from studio import runs
from studio.deliveries import outbox
from studio.deliveries.models import Delivery
from studio.teams.levels import DEFAULT_LEVEL, team_for
from studio.telegram import announcements, api, messages
from studio.telegram.text import Message

USAGE = (
    "Send /forge and a question. For a faster or a wider answer, start with quick or deep:\n"
    "/forge quick Does dropout help large language models?"
)
STRANGERS_A_MINUTE = 10
_COMMAND = re.compile(
    r"\s*/forge(?:@\w+)?(?:\s+(?P<level>quick|verified|deep):?)?(?:\s+(?P<question>.*))?",
    re.DOTALL | re.IGNORECASE,
)
_ADDRESSED = re.compile(r"\s*/\w+@(\w+)")
logger = logging.getLogger(__name__)


def handle(update: dict[str, Any]) -> None:
    message = update.get("message")
    if not message or "text" not in message:
        return
    chat, text = str(message["chat"]["id"]), message["text"]
    if message["chat"].get("type", "private") != "private" and not text.startswith("/"):
        return  # a group's own talk
    if chat not in api.served_chats():
        _turn_away(chat, message.get("date", 0))
        return
    if (addressed := _ADDRESSED.match(text)) and not api.is_named(addressed[1]):
        return  # for another bot in the group
    # Update ids start again at random after a quiet week, so one alone could repeat.
    key = f"reply:{api.bot_id()}:{update['update_id']}:{message.get('message_id')}"
    with transaction.atomic():
        # The insert comes first: of two servers with the same update, one waits here.
        reply, new = Delivery.objects.get_or_create(
            key=key, defaults={"channel": Delivery.Channel.TELEGRAM, "address": chat}
        )
        if new:
            reply.parts = _answer(chat, text).parts()
            reply.save()
    outbox.bell.set()


def _answer(chat: str, text: str) -> Message:
    command = _COMMAND.fullmatch(text)
    if not command or not (command["question"] or "").strip():
        return Message().add(USAGE)
    try:
        run = runs.create(command["question"], team_for(command["level"] or DEFAULT_LEVEL))
    except Refusal as refusal:
        return Message().add(f"❌ {refusal}")
    except DatabaseError:
        raise  # The update stays unconfirmed, so it comes again.
    except Exception as error:
        logger.exception("A chat's run could not start")
        return Message().add(f"❌ A fault in Research Forge ({type(error).__name__}).")
    announcements.queue_answer(run, chat)
    runs.enqueue(run.id)
    started = f"⏳ Started, at the level “{run.level}”: {messages.brief(run.question)}"
    return Message().add(started).link(f"/studio/runs/{run.id}/")


def _turn_away(chat: str, sent_at: int) -> None:
    """Anyone can write to a bot, so strangers get little of its sending rate or of the disk."""
    strangers = Delivery.objects.filter(key__startswith=api.STRANGER)
    now = timezone.now()
    if strangers.filter(created_at__gt=now - timedelta(minutes=1)).count() < STRANGERS_A_MINUTE:
        strangers.filter(created_at__lt=now - timedelta(days=2)).delete()
        outbox.tell(f"{api.STRANGER}{sent_at // 60}", chat, f"This chat's id is {chat}.")

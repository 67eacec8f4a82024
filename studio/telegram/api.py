"""The Bot API. Its addresses hold the token, so no error or log line may repeat one."""

import logging
from functools import cache
from typing import TYPE_CHECKING, Any

from django.conf import settings

from studio.deliveries.errors import Undelivered
from studio.deliveries.models import Delivery

if TYPE_CHECKING:
    import httpx2

SECONDS = 15
STRANGER = "stranger:"  # starts the key of the one message that an unlisted chat may get
_WRONG_TOKEN = "Check TELEGRAM_BOT_TOKEN against what @BotFather gave you."
_ADVICE = {
    401: _WRONG_TOKEN,
    404: _WRONG_TOKEN,
    409: "Another program polls this bot, or it has a webhook. Give Studio a bot of its own.",
}


def switched_on() -> bool:
    reachable = settings.TELEGRAM_BASE_URL or not settings.FORGE_OFFLINE
    return bool(settings.TELEGRAM_BOT_TOKEN and reachable)


def served_chats() -> list[str]:
    return settings.TELEGRAM_CHAT_IDS if switched_on() else []


def bot_id() -> str:
    number, colon, _ = settings.TELEGRAM_BOT_TOKEN.partition(":")
    return number[:32] if colon and number.isdecimal() else "bot"


def is_named(username: str) -> bool:
    """If the server does not tell the bot's name, a question is rather answered than lost."""
    try:
        return _username(settings.TELEGRAM_BOT_TOKEN).lower() == username.lower()
    except (Undelivered, KeyError, TypeError):
        return True


@cache
def _username(_token: str) -> str:
    return str(call("getMe")["username"])


def send(delivery: Delivery, html: str) -> None:
    if delivery.address not in served_chats() and not delivery.key.startswith(STRANGER):
        raise Undelivered("The chat is no longer in TELEGRAM_CHAT_IDS.", final=True)
    chat = delivery.address
    call(
        "sendMessage",
        chat_id=int(chat) if chat.removeprefix("-").isdecimal() else chat,
        text=html,
        parse_mode="HTML",
        link_preview_options={"is_disabled": True},
    )


def call(method: str, **arguments: Any) -> Any:
    import httpx2

    root = settings.TELEGRAM_BASE_URL or "https://api.telegram.org"
    url = f"{root}/bot{settings.TELEGRAM_BOT_TOKEN}/{method}"
    try:
        response = _client().post(
            url, json=arguments, timeout=SECONDS + arguments.get("timeout", 0)
        )
        reply = dict(response.json())
    except (httpx2.HTTPError, httpx2.InvalidURL, TypeError, ValueError) as error:
        raise Undelivered(f"Telegram gave no answer ({type(error).__name__}).") from None
    if reply.get("ok"):
        return reply.get("result")
    status, hints = reply.get("error_code", response.status_code), reply.get("parameters") or {}
    advice = _ADVICE.get(status, "")
    if moved := hints.get("migrate_to_chat_id"):
        advice = f"The group's id is now {moved}: put that in TELEGRAM_CHAT_IDS."
    said = _without_token(str(reply.get("description", "")))[:300].rstrip(".")
    message = f"Telegram answered {status}: {said}. {advice}".strip()
    raise Undelivered(message, final=status in (400, 403), wait=hints.get("retry_after"))


def _without_token(line: str) -> str:
    secret = settings.TELEGRAM_BOT_TOKEN.rpartition(":")[2]
    return line.replace(secret, "[token]") if secret else line


def _censor(record: logging.LogRecord) -> bool:
    record.msg, record.args = _without_token(record.getMessage()), ()
    return True


@cache
def _client() -> "httpx2.Client":
    import httpx2

    logging.getLogger("httpx2").addFilter(_censor)  # At INFO it names each address.
    return httpx2.Client()

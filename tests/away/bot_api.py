"""A loopback Bot API server. It keeps updates until they are confirmed, and parses HTML."""

import re
import threading
import time
from html import unescape

from django.utils import timezone

from studio.deliveries import courier
from tests.studio.servers import Site

SECRET = "AAE-not-a-real-token_0123456789"
TOKEN = f"4242:{SECRET}"
CHAT, STRANGER = 1001, 666


def shown(html):
    """The text that a reader sees, or None if Telegram would refuse the message."""
    bare = re.sub(r"<(b|i|code|pre)>([^<>]*)</\1>", r"\2", html)
    text = unescape(bare)
    sound = not re.search(r"[<>]|&(?!(lt|gt|amp);)", bare)
    return text if sound and text.strip() and len(text.encode("utf-16-le")) <= 2 * 4096 else None


def deliver_all():
    """What the server's courier would do now."""
    while due := [each for each in courier.next_in_line() if each.due_at <= timezone.now()]:
        for delivery in due:
            courier.deliver(delivery.pk)


class BotApi(Site):
    def __init__(self):
        super().__init__()
        self.unconfirmed, self.sent, self.refused, self.count = [], [], [], 0
        self.refuse = lambda text: None  # returns a status and its parameters
        self.forgets_confirmations = False
        self.news = threading.Condition()
        self.serve(f"/bot{TOKEN}/getUpdates", self._updates)
        self.serve(f"/bot{TOKEN}/sendMessage", self._send)
        self.serve(f"/bot{TOKEN}/getMe", {"ok": True, "result": {"username": "kelp_bot"}})

    def update(self, text, chat=CHAT):
        self.count += 1
        where = {"id": chat, "type": "private" if chat > 0 else "group"}
        message = {"message_id": self.count, "date": 1_800_000_000, "chat": where, "text": text}
        return {"update_id": 500 + self.count, "message": message}

    def write(self, text, chat=CHAT):
        with self.news:
            self.unconfirmed.append(self.update(text, chat))
            self.news.notify_all()

    def texts(self, chat=CHAT):
        return [text for to, text, _ in self.sent if to == chat]

    def environment(self):
        return {
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "TELEGRAM_BASE_URL": self.url,
            "TELEGRAM_CHAT_IDS": f" {CHAT}, ",
        }

    def _updates(self, request):
        offset = request.body.get("offset", 0)

        def later():
            return [each for each in self.unconfirmed if each["update_id"] >= offset]

        with self.news:
            if not self.forgets_confirmations:
                self.unconfirmed = later()
            updates = self.news.wait_for(later, request.body["timeout"])
        request.send({"ok": True, "result": updates})

    def _send(self, request):
        text = shown(request.body["text"]) if request.body["parse_mode"] == "HTML" else None
        if refusal := self.refuse(text) if text else (400, {}):
            status, parameters = refusal
            self.refused.append(time.monotonic())
            error = {"error_code": status, "description": f"No: {request.path}"}
            request.send({"ok": False, **error, "parameters": parameters}, status=status)
        else:
            self.sent.append((request.body["chat_id"], text, time.monotonic()))
            request.send({"ok": True, "result": {"message_id": len(self.sent)}})

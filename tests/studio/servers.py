"""Loopback stand-ins for the web and for model providers. They speak the real protocols."""

import json
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        self.query = dict(parse_qsl(address.query))
        self.at = time.monotonic()
        self.server.requests[address.path].append(self)
        route = self.server.routes.get(address.path, lambda request: request.send("", status=404))
        with suppress(OSError):
            route(self)

    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.do_GET()

    def send(self, body, kind="text/html", status=200, headers=()):
        if isinstance(body, dict):
            body, kind = json.dumps(body), "application/json"
        data = body.encode() if isinstance(body, str) else body
        self.start(kind, status, {"Content-Length": len(data), **dict(headers)})
        self.wfile.write(data)

    def start(self, kind, status=200, headers=()):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def hang(self):
        self.server.closing.wait(120)

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.routes, self.requests = {}, defaultdict(list)
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def serve(self, path, body, delay=0.0, **options):
        """`body` may be a function of the request. Returns the address."""

        def route(request):
            time.sleep(delay)
            return body(request) if callable(body) else request.send(body, **options)

        self.routes[path] = route
        return f"{self.url}{path}"

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


def article(title, *paragraphs):
    text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return f"<html><head><title>{title}</title></head><body><article>{text}</article></body></html>"


def results(*urls):
    return {"results": [{"url": url, "title": "A result"} for url in urls]}


@dataclass
class Call:
    """A request to a model, in either protocol."""

    request: Handler
    role: str
    system: str
    prompt: str

    @property
    def body(self):
        return self.request.body

    @property
    def anthropic(self):
        return self.request.path.endswith("/messages")

    def begin(self):
        self.request.start("text/event-stream")
        if self.anthropic:
            self.event(type="message_start", message={"usage": {"input_tokens": 1000}})

    def event(self, **data):
        name = f"event: {data['type']}\n" if self.anthropic else ""
        self.request.wfile.write(f"{name}data: {json.dumps(data)}\n\n".encode())

    def say(self, text, thought=False):
        if self.anthropic:
            kind = "thinking" if thought else "text"
            delta = {"type": f"{kind}_delta", kind: text}
            self.event(type="content_block_delta", index=0, delta=delta)
        else:
            self.event(
                choices=[{"index": 0, "delta": {"reasoning" if thought else "content": text}}]
            )

    def reply(self, text, stop="end", **usage):
        text = text if isinstance(text, str) else json.dumps(text)
        self.begin()
        for at in range(0, len(text), 20):
            self.say(text[at : at + 20])
        stops = {
            "end": "end_turn stop",
            "room": "max_tokens length",
            "no": "refusal content_filter",
        }
        ours, theirs = stops[stop].split()
        if self.anthropic:
            self.event(
                type="message_delta", delta={"stop_reason": ours}, usage={"output_tokens": 200}
            )
            self.event(type="message_stop")
        else:
            self.event(choices=[{"index": 0, "delta": {}, "finish_reason": theirs}])
            self.event(choices=[], usage={"prompt_tokens": 1000, "completion_tokens": 200, **usage})
            self.request.wfile.write(b"data: [DONE]\n\n")

    def refuse(self, status, message="No.", headers=(), **error):
        body = {"type": "error", "error": {"message": message, **error}}
        self.request.send(body, status=status, headers=headers)


def planner(call):
    count = 3 if "exactly 3 parts" in call.prompt else 1
    return {"parts": [{"question": f"Part {n}", "queries": [f"kelp {n}"]} for n in range(count)]}


def researcher(call):
    """Quotes the first sentence of each source."""
    found = re.findall(r"<source (S\d+)[^>]*>(.*?[.。])(?!\d)", call.prompt, re.DOTALL)
    quotes = [{"source": name, "text": text} for name, text in found]
    return {"quotes": quotes, "summary": "Kelp grows fast.", "calls": []}


def writer(call):
    found = re.findall(r"<quote (Q\d+)[^>]*>(.*?)\.?</quote>", call.prompt)
    return " ".join(f"{text} [{name}]." for name, text in found) or "No evidence was found."


def reviewer(call, rejecting=None):
    claims = re.findall(r"<claim (\d+)>(.*?)</claim>", call.prompt, re.DOTALL)
    return {
        "verdicts": [
            {
                "claim": int(n),
                "reason": "Judged.",
                "supported": not (rejecting and rejecting in text),
            }
            for n, text in claims
        ]
    }


class Model(Site):
    """Plays each role competently, unless `script` holds other replies for it.

    A reply is text, a JSON object, or a function of the Call that returns one or answers itself.
    """

    ROLES = {'"parts"': planner, '"quotes"': researcher, '"verdicts"': reviewer, "": writer}

    def __init__(self, latency=0.0):
        super().__init__()
        self.calls, self.script, self.always, self.latency = [], defaultdict(list), {}, latency
        self.routes = dict.fromkeys(["/v1/messages", "/v1/chat/completions"], self._answer)

    def asked(self, role):
        return [call for call in self.calls if call.role == role]

    def _answer(self, request):
        messages = request.body["messages"]
        system = request.body.get("system") or messages[0]["content"]
        usual = next(play for sign, play in self.ROLES.items() if sign in system)
        call = Call(request, usual.__name__, system, messages[-1]["content"])
        self.calls.append(call)
        time.sleep(self.latency)
        scripted = self.script[call.role]
        reply = scripted.pop(0) if scripted else self.always.get(call.role, usual)
        if (reply := reply(call) if callable(reply) else reply) is not None:
            call.reply(reply)

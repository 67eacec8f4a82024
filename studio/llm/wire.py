"""What the two SDKs have in common: a request, a reply as it arrives, and kinds of failure."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from ssl import SSLContext
from typing import Any, Protocol

from studio.services import redacted, seconds_to_wait
from studio.teams.schema import Effort
from studio.tools.reader import one_line

_BILLING = re.compile(r"credit balance|billing_error|insufficient_quota|usage limits")
# Options that older models and other servers refuse, by the words of their complaint.
_OPTIONS = {
    "max_tokens": re.compile(r"max_tokens.*max_completion_tokens"),
    "effort": re.compile(r"effort|reasoning|thinking"),
    "schema": re.compile(r"response_format|schema|structured output|output_config|output format"),
}


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    prompt: str
    effort: Effort
    max_tokens: int
    schema: dict[str, Any] | None
    without: frozenset[str]


@dataclass
class Reply:
    text: str = ""
    stop: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def cut_short(self) -> bool:
        return self.stop in ("max_tokens", "length", "model_context_window_exceeded")

    @property
    def declined(self) -> bool:
        return self.stop in ("refusal", "content_filter")


class Wire(Protocol):
    async def stream(self, request: Request, reply: Reply, heard: Callable[[], None]) -> None:
        """Fill in `reply`, calling `heard` at each sign of progress. Raises Failure."""

    async def close(self) -> None: ...


@cache
def tls() -> SSLContext:
    """Shared, as loading the certificates takes each new client 20 ms."""
    import httpx2

    return httpx2.create_ssl_context()


class Kind(Enum):
    PASSING = auto()  # overload, a cut stream
    GARBLED = auto()
    SLOW = auto()
    NO_ROOM = auto()
    OPTION = auto()
    BILLING = auto()
    SET_UP = auto()  # a wrong key or model, which no other call would get past
    FINAL = auto()


class Failure(Exception):
    def __init__(
        self,
        kind: Kind,
        message: str,
        *,
        free: bool = False,
        wait: float | None = None,
        option: str = "",
    ) -> None:
        super().__init__(one_line(redacted(message), 400))
        self.kind, self.free, self.wait, self.option = kind, free, wait, option


def refusal(status: int, body: object, retry_after: str | None, billing: bool = False) -> Failure:
    """Sort an error reply. Status 200 means that it came in mid-stream."""
    text, option = str(body).lower(), ""
    if status == 402 and "in-flight" in text:  # OpenRouter: our parallel calls, not the balance
        kind = Kind.PASSING
    elif billing or status == 402 or _BILLING.search(text):
        kind = Kind.BILLING
    elif status in (401, 403, 404):
        kind = Kind.SET_UP
    elif status in (200, 408, 409, 429) or status >= 500:
        kind = Kind.PASSING
    else:
        option = next((name for name, words in _OPTIONS.items() if words.search(text)), "")
        kind = Kind.OPTION if option else Kind.FINAL
    while isinstance(body, dict) and (inner := body.get("message") or body.get("error")):
        body = inner
    message = f"an error in mid-stream: {body}" if status == 200 else f"HTTP {status}: {body}"
    wait = seconds_to_wait(retry_after)
    return Failure(kind, message, free=status != 200, wait=wait, option=option)


def broken(error: Exception) -> Failure:
    import httpx2

    cause = error.__cause__ or error
    if isinstance(cause, httpx2.ConnectError | httpx2.UnsupportedProtocol):
        return Failure(Kind.PASSING, f"no connection: {cause}", free=True)
    return Failure(Kind.PASSING, f"the stream broke: {error}")

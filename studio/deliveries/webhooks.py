"""Tells an API client that its run has ended, signed as Standard Webhooks describes."""

import base64
import hmac
import json
import secrets
import time
from typing import TYPE_CHECKING

from evidence.errors import BadInput
from missions.downloads.errors import DownloadError, Forbidden
from missions.downloads.guard import public_addresses
from missions.pinning import naming
from studio.answers.report import Report
from studio.deliveries import outbox
from studio.deliveries.errors import Undelivered
from studio.deliveries.models import Delivery
from studio.models import Run
from studio.services import seconds_to_wait

if TYPE_CHECKING:
    import httpx2

SECONDS = 10
PREFIX = "whsec_"
SHORTEST_KEY = 16


def checked_secret(url: str, secret: str) -> str:
    """Refuses a webhook that could never be sent. Makes up a secret if none is given."""
    if not url:
        if secret:
            raise BadInput("webhook_secret: it needs a webhook_url.")
        return ""
    with naming("webhook_url"):
        address = _parsed(url)
        public_addresses(address.host, address.port or (443 if address.scheme == "https" else 80))
    secret = secret or PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    try:
        if len(_key(secret)) >= SHORTEST_KEY:
            return secret
    except ValueError:
        raise BadInput(f"webhook_secret: what follows {PREFIX} must be base64.") from None
    raise BadInput(f"webhook_secret: use at least {SHORTEST_KEY} bytes, or leave it out.")


def register(run: Run, url: str, secret: str) -> None:
    outbox.queue(f"run_{run.id}", Delivery.Channel.WEBHOOK, url, secret=secret, run=run)


def body(run: Run) -> list[str]:
    at = run.finished_at and run.finished_at.isoformat()
    return [json.dumps({"type": "run.finished", "timestamp": at, "data": Report(run.id).as_json()})]


def send(delivery: Delivery, payload: str) -> None:
    import httpx2

    from missions.downloads.transport import GuardedTransport

    now = str(int(time.time()))
    signed = f"{delivery.key}.{now}.{payload}".encode()
    signature = base64.b64encode(hmac.digest(_key(delivery.secret), signed, "sha256")).decode()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.key,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{signature}",
    }
    transport = GuardedTransport(public_addresses, time.monotonic() + SECONDS)
    try:
        with (
            httpx2.Client(transport=transport, trust_env=False, follow_redirects=False) as client,
            client.stream("POST", delivery.address, content=payload, headers=headers) as response,
        ):
            status = response.status_code
    except DownloadError as error:
        raise Undelivered(str(error), final=isinstance(error, Forbidden)) from None
    except (httpx2.HTTPError, OSError) as error:
        raise Undelivered(f"The receiver gave no answer ({type(error).__name__}).") from None
    if 300 <= status < 400:
        raise Undelivered(f"The receiver answered {status}: no redirect is followed.", final=True)
    if not response.is_success:
        wait = seconds_to_wait(response.headers.get("Retry-After"))
        raise Undelivered(f"The receiver answered {status}.", final=status == 410, wait=wait)


def _key(secret: str) -> bytes:
    if secret.startswith(PREFIX):
        return base64.b64decode(secret.removeprefix(PREFIX), validate=True)
    return secret.encode()


def _parsed(url: str) -> "httpx2.URL":
    import httpx2

    try:
        address = httpx2.URL(url)
        sound = address.scheme in ("http", "https") and address.host
    except (httpx2.InvalidURL, UnicodeError):
        sound = False
    if not sound or not 0 < (address.port or 80) < 65536:
        raise BadInput("it is not an http or https address.")
    return address

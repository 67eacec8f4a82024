"""What a request must pass before, and carry after, the views."""

import json
import re
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

from channels.auth import get_user
from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse, parse_cookie
from django.http.request import split_domain_port, validate_host
from django.urls import resolve

from evidence import documents
from evidence.errors import BadInput, Forbidden, Refusal, TooLarge
from forge_site import accounts
from forge_site.access import outages, policy, roles, throttles
from missions import papers
from missions.api.waiting import HUNG_UP
from missions.pages.checking import MAX_BUNDLE_BYTES
from studio.tools.reader import MAX_FILE_BYTES

Application = Callable[..., Awaitable[None]]

UPLOAD_LIMITS = {
    "/v1/papers": papers.MAX_BYTES + (1 << 20),
    "/v1/images": 64 << 30,
    "/api/research": MAX_FILE_BYTES + (1 << 20),
}
PAGE_UPLOAD_LIMITS = {
    "/missions/new/": papers.MAX_BYTES + (1 << 20),
    "/missions/new/spec/": papers.MAX_BYTES + 3 * documents.MAX_BYTES,
    "/missions/verify/": MAX_BUNDLE_BYTES + (1 << 20),
    "/studio/new/": MAX_FILE_BYTES + (1 << 20),
}
# Django would decode the request with any codec that it names, even one that is not for text.
_ODD_CHARSET = re.compile(r';\s*charset(?!="?(utf-?8|us-ascii|iso-8859-1)"?\s*(;|$))|\*\s*=', re.I)
_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'; "
    "form-action 'self'; object-src 'none'"
)


def _headers(scope: dict[str, Any]) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


async def _body_limit(scope: dict[str, Any], headers: dict[str, str]) -> int:
    """Only somebody who may upload at an address gets its larger limit."""
    path = scope["path"]
    limit = UPLOAD_LIMITS.get(path) or PAGE_UPLOAD_LIMITS.get(path)
    if not limit or "multipart/" not in headers.get("content-type", "").lower():
        return documents.MAX_BYTES
    if path in UPLOAD_LIMITS:
        sent, address = headers.get("authorization", ""), throttles.network(scope["client"][0])
        role = roles.power_of(await database_sync_to_async(accounts.bearer)(sent, address))
    else:
        key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
        user = await get_user({"session": SessionStore(key)})
        if not user.is_authenticated:
            return documents.MAX_BYTES
        role = roles.role_of(user)
    policy.check(role, resolve(path), "POST")
    return limit


def _check_proxy(scope: dict[str, Any], headers: dict[str, str]) -> None:
    """Said in words, since the redirect to https would otherwise go round for ever."""
    claimed = headers.get("x-forwarded-proto") == "https" and scope["scheme"] != "https"
    if claimed and settings.SECURE_SSL_REDIRECT and scope["path"] != "/healthz":
        raise Forbidden(
            f"{scope['client'][0]} sent X-Forwarded-Proto. If it is your proxy, "
            "add it to FORGE_TRUSTED_PROXIES."
        )


async def _refuse(send: Any, refusal: Refusal) -> None:
    headers = {"Content-Type": "application/json", **outages.headers(refusal)}
    fields = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": refusal.http_status, "headers": fields})
    body = json.dumps({"detail": str(refusal)}).encode()
    await send({"type": "http.response.body", "body": body})


def limit_bodies(application: Application) -> Application:
    """Django spools a whole body to disk before any view can refuse it, so this comes first."""

    async def limited(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers, received, answered = _headers(scope), 0, False
        hung_up: Future[None] = Future()

        def check(size: int) -> None:
            if size > limit:
                raise TooLarge(f"The body is over the limit of {limit >> 20:,} MB.")

        async def counting() -> dict[str, Any]:
            nonlocal received
            message = await receive()
            if message["type"] == "http.disconnect" and not hung_up.done():
                hung_up.set_result(None)
            received += len(message.get("body", b""))
            check(received)
            return message

        async def sending(message: dict[str, Any]) -> None:
            nonlocal answered
            answered = True
            await send(message)

        try:
            _check_proxy(scope, headers)
            if _ODD_CHARSET.search(headers.get("content-type", "")):
                raise BadInput("Content-Type: send the body as UTF-8.")
            limit = await _body_limit(scope, headers)
            check(int(headers.get("content-length", 0)))
            await application(scope | {HUNG_UP: hung_up}, counting, sending)
        except Exception as error:
            if answered or not (refusal := outages.as_refusal(error)):
                raise
            await _refuse(send, refusal)

    return limited


def same_origin(application: Application) -> Application:
    """The port counts: cookies are shared with every other server on localhost."""

    async def guarded(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = _headers(scope)
        host, origin = headers.get("host", ""), headers.get("origin", "")
        ours = origin.partition("://")[2] == host or (
            settings.FORGE_PUBLIC_URL
            and origin.partition("://")[2] == urlsplit(settings.FORGE_PUBLIC_URL).netloc
        )
        if ours and validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
            await application(scope, receive, send)
        else:
            await send({"type": "websocket.close"})

    return guarded


def content_security_policy(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def respond(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        return response

    return respond

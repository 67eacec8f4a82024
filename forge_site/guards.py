"""What a request must pass before, and carry after, the views."""

import json
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from channels.auth import get_user
from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, HttpResponse, parse_cookie
from django.http.request import split_domain_port, validate_host

from evidence import documents
from forge_site import accounts
from missions import papers
from missions.pages.checking import MAX_BUNDLE_BYTES
from studio.tools.reader import MAX_FILE_BYTES

Application = Callable[..., Awaitable[None]]

UPLOAD_LIMITS = {"/v1/papers": papers.MAX_BYTES + (1 << 20), "/v1/images": 64 << 30}
PAGE_UPLOAD_LIMITS = {
    "/missions/new/": papers.MAX_BYTES + (1 << 20),
    "/missions/new/spec/": papers.MAX_BYTES + 3 * documents.MAX_BYTES,
    "/missions/verify/": MAX_BUNDLE_BYTES + (1 << 20),
    "/studio/new/": MAX_FILE_BYTES + (1 << 20),
}
_POLICY = (
    "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'; "
    "form-action 'self'; object-src 'none'"
)


def _headers(scope: dict[str, Any]) -> dict[str, str]:
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}


async def _signed_in(headers: dict[str, str]) -> bool:
    key = parse_cookie(headers.get("cookie", "")).get(settings.SESSION_COOKIE_NAME)
    return (await get_user({"session": SessionStore(key)})).is_authenticated


def limit_bodies(application: Application) -> Application:
    """Django spools a whole body to disk before any view can refuse it, so this comes first."""

    async def limited(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers, limit = _headers(scope), documents.MAX_BYTES

        async def refuse(status: int, detail: str) -> None:
            fields = [(b"content-type", b"application/json")]
            await send({"type": "http.response.start", "status": status, "headers": fields})
            body = json.dumps({"detail": detail}).encode()
            await send({"type": "http.response.body", "body": body})

        upload = "multipart/" in headers.get("content-type", "")
        if upload and scope["path"] in PAGE_UPLOAD_LIMITS and await _signed_in(headers):
            limit = PAGE_UPLOAD_LIMITS[scope["path"]]
        if upload and scope["path"] in UPLOAD_LIMITS:
            if not await database_sync_to_async(accounts.bearer)(headers.get("authorization", "")):
                return await refuse(401, accounts.NO_TOKEN)
            limit = UPLOAD_LIMITS[scope["path"]]
        too_large = f"The body is over the limit of {limit >> 20:,} MB."
        if int(headers.get("content-length", 0)) > limit:
            return await refuse(413, too_large)
        received = 0

        async def counting() -> dict[str, Any]:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
            await refuse(413, too_large)
            return {"type": "http.disconnect"}

        return await application(scope, counting, send)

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

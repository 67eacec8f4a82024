"""The secrets that let an account in without its password: API tokens and one-time links."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import OperationalError
from django.utils import timezone
from django.utils.translation import gettext as _

from evidence.errors import BadInput, Conflict, Forbidden, Refusal
from evidence.owner import owner
from forge_site.access import roles, throttles
from forge_site.access.models import Role, Token

LIFETIMES = {Token.Kind.SIGN_IN: timedelta(hours=12), Token.Kind.PASSWORD: timedelta(days=7)}
MAX_DAYS = 3650
LAST_USE_PRECISION = timedelta(minutes=1)  # a write for every call would slow them all
ADDRESS_FILE = settings.FORGE_HOME / "address"  # where `forge serve` last listened


class NoToken(Refusal):
    http_status = 401
    http_headers = {"WWW-Authenticate": "Bearer"}


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    user: User, kind: Token.Kind, name: str = "", scope: Role | None = None, days: int | None = None
) -> str:
    if not user.is_active:
        raise Conflict(_("The account “%s” is disabled. Enable it first.") % user.username)
    scopes = roles.scopes_for(user)
    if scope and scope not in scopes:
        raise Forbidden(f"{user.username} is a {roles.role_of(user)}; a token cannot be more.")
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise BadInput(f"A token lasts from 1 to {MAX_DAYS} days.")
    lifetime = timedelta(days) if days else LIFETIMES.get(kind)
    secret = f"forge_{secrets.token_urlsafe(32)}"
    Token.objects.create(
        user=user,
        kind=kind,
        name=name,
        scope=scope or scopes[-1],
        sha256=_hash(secret),
        expires_at=timezone.now() + lifetime if lifetime else None,
    )
    return secret


def find(secret: str, kind: Token.Kind) -> Token | None:
    tokens = Token.objects.select_related("user__membership")
    token = tokens.filter(kind=kind, sha256=_hash(secret), user__is_active=True).first()
    return token if token and not token.expired else None


def spend(link: Token) -> bool:
    # Of two racing requests, only one deletes the row.
    return bool(Token.objects.filter(pk=link.pk).delete()[0])


def bearer(authorization: str, address: str) -> Token:
    scheme, _space, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        throttles.request_from(address)
        raise NoToken("Send `Authorization: Bearer TOKEN` with a token from `forge token`.")
    if not (token := find(secret.strip(), Token.Kind.API)):
        throttles.bad_token(address)
        raise NoToken(
            "The token is unknown, expired or revoked. Make one at /account/ or by `forge token`."
        )
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > LAST_USE_PRECISION:
        with suppress(OperationalError):  # Reading goes on while the disk is full.
            Token.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def link_for(secret: str) -> str:
    served = ADDRESS_FILE.read_text() if ADDRESS_FILE.exists() else "http://127.0.0.1:8000"
    address = settings.FORGE_PUBLIC_URL or served
    return f"{address}/sign-in/{secret}"


def sign_in_link() -> str:
    return link_for(issue(owner(), Token.Kind.SIGN_IN))

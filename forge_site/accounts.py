"""The owner's account, API tokens and one-time sign-in links. There is no default password."""

import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from evidence.owner import owner
from forge_site.models import Token

LINK_LIFETIME = timedelta(hours=12)
ADDRESS_FILE = settings.FORGE_HOME / "address"  # where `forge serve` last listened
NO_TOKEN = "Send `Authorization: Bearer TOKEN` with a token from `forge token`."


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(user: User, kind: Token.Kind, name: str = "") -> str:
    secret = f"forge_{secrets.token_urlsafe(32)}"
    Token.objects.create(user=user, kind=kind, name=name, sha256=_hash(secret))
    return secret


def bearer(authorization: str) -> User | None:
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        return None
    return User.objects.filter(
        is_active=True, token__kind=Token.Kind.API, token__sha256=_hash(secret.strip())
    ).first()


def link_for(secret: str) -> str:
    served = ADDRESS_FILE.read_text() if ADDRESS_FILE.exists() else "http://127.0.0.1:8000"
    address = settings.FORGE_PUBLIC_URL or served
    return f"{address}/sign-in/{secret}"


def sign_in_link() -> str:
    return link_for(issue(owner(), Token.Kind.SIGN_IN))


def redeem(secret: str) -> User | None:
    link = Token.objects.filter(
        kind=Token.Kind.SIGN_IN,
        sha256=_hash(secret),
        user__is_active=True,
        created_at__gt=timezone.now() - LINK_LIFETIME,
    )
    token = link.select_related("user").first()
    # Of two racing requests, only one deletes the row.
    return token.user if token and link.delete()[0] else None

"""How often a client may call, and how often it may be wrong."""

import ipaddress
import secrets
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from forge_site.access.counters import Counter

MINUTE, QUARTER = 60, 15 * 60
ANONYMOUS_A_MINUTE = 1200
BAD_TOKENS_A_MINUTE = 120
BAD_LINKS_A_QUARTER = 20
GUESSES_A_QUARTER = 10  # at one account's password, from one address or known browser
ALL_GUESSES_A_QUARTER = 100  # from one address; and at one account

DEVICE_COOKIE, DEVICE_SECONDS = "forge_device", 365 * 24 * 3600


def network(address: str) -> str:
    """One IPv6 client commonly holds a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))


def client(request: HttpRequest) -> str:
    # Uvicorn has put the client's address here if, and only if, it trusts the proxy.
    return network(request.META.get("REMOTE_ADDR", ""))


def _count_request(subject: str, most: int) -> None:
    refusal = _("The limit is %(most)s requests a minute. Try again in %(seconds)s s.")
    Counter(subject, most, MINUTE).count(refusal)


def request_by(user: Any) -> None:
    _count_request(f"account {user.pk}", settings.FORGE_REQUESTS_PER_MINUTE)


def request_from(address: str) -> None:
    _count_request(f"address {address}", ANONYMOUS_A_MINUTE)


def _count_failure(counter: Counter) -> None:
    counter.count(_("Too many failed attempts. Try again in %(seconds)s s."))


def bad_token(address: str) -> None:
    """Tokens and links cannot be guessed, so a good one is never held up by others' bad ones."""
    _count_failure(Counter(f"token {address}", BAD_TOKENS_A_MINUTE, MINUTE))


def bad_link(address: str) -> None:
    _count_failure(Counter(f"link {address}", BAD_LINKS_A_QUARTER, QUARTER))


def guess(request: HttpRequest, username: str) -> list[Counter]:
    """Counted before the password is checked, so parallel guesses gain nothing.

    A browser that has signed in as this person has a count of its own, which no stranger can use
    up. Take the returned counts back if the password was right.
    """
    device = request.get_signed_cookie(DEVICE_COOKIE, None, f":{username}", DEVICE_SECONDS)
    if device:
        counters = [
            Counter(f"device {device}", GUESSES_A_QUARTER, QUARTER),
            # Whoever once knew the password may have gathered any number of these cookies.
            Counter(f"known guesses at {username}", ALL_GUESSES_A_QUARTER, QUARTER),
        ]
    else:
        # In this order: what one address is refused does not count against the account.
        counters = [
            Counter(f"guess by {client(request)} at {username}", GUESSES_A_QUARTER, QUARTER),
            Counter(f"guesses by {client(request)}", ALL_GUESSES_A_QUARTER, QUARTER),
            Counter(f"guesses at {username}", ALL_GUESSES_A_QUARTER, QUARTER),
        ]
    for counter in counters:
        _count_failure(counter)
    return counters


def remember_device(response: HttpResponse, username: str) -> None:
    response.set_signed_cookie(
        DEVICE_COOKIE,
        secrets.token_urlsafe(16),
        salt=f":{username}",
        max_age=DEVICE_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )

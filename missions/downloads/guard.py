"""Decides which hosts may be contacted, and at which addresses."""

import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings

from missions.downloads.errors import Forbidden, Unreachable

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        # These forms carry an IPv4 address inside, which is where the packets end up.
        inner = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        return is_public(str(inner)) if inner else ip in _GLOBAL_UNICAST and ip.is_global
    return ip.is_global and not ip.is_multicast


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def public_addresses(
    host: str, port: int, *, trusted: bool = False, allow: Collection[str] = ()
) -> list[str]:
    """The addresses to connect to. Looking the name up again would undo the check.

    `allow` adds hosts that some other setting names to those of FORGE_FETCH_ALLOW.
    """
    host = host.strip("[]").lower()
    spellings = {host, f"[{host}]", f"{host}:{port}", f"[{host}]:{port}"}
    named = not spellings.isdisjoint([*settings.FORGE_FETCH_ALLOW, *allow])
    if settings.FORGE_OFFLINE and not (named or (trusted and is_loopback(host))):
        raise Forbidden(
            f"FORGE_OFFLINE is set, so {host} is not contacted. "
            "Unset it, or name the host in FORGE_FETCH_ALLOW."
        )
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"The name {host} could not be looked up: {error}.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not (named or trusted or all(map(is_public, addresses))):
        raise Forbidden(f"{host} is a private address. To allow it, name it in FORGE_FETCH_ALLOW.")
    return addresses

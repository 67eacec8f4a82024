"""The one way to fetch an address that a user, a spec, a page or a model has named."""

from missions.downloads.errors import (
    BadStatus,
    DownloadError,
    Forbidden,
    TimedOut,
    TooBig,
    Unreachable,
)
from missions.downloads.fetch import Download, download
from missions.downloads.guard import public_addresses

__all__ = [
    "BadStatus",
    "Download",
    "DownloadError",
    "Forbidden",
    "TimedOut",
    "TooBig",
    "Unreachable",
    "download",
    "public_addresses",
]

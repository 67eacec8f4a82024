"""Faults that pass, which a client should hear of as 503 and try again."""

import errno
import logging

from django.db import InterfaceError, OperationalError

from evidence.errors import Outage, Refusal

logger = logging.getLogger(__name__)
_NO_ROOM = "The server's disk is full. Try again once it has room."


def as_refusal(error: BaseException | None) -> Refusal | None:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        outage = Outage(_NO_ROOM)
    elif isinstance(error, OperationalError | InterfaceError):
        outage = Outage("The database is out of reach, or has no room. Try again shortly.")
    else:
        return None
    logger.warning("A request was answered with 503: %s", error)
    return outage


def headers(refusal: Refusal) -> dict[str, str]:
    if isinstance(refusal, Outage):
        return {"Retry-After": "5"}
    return getattr(refusal, "http_headers", {})

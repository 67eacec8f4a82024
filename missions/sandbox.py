"""This process's way to its host's broker: that of FORGE_HOME, or a service."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from django.conf import settings

from broker.client import Broker, BrokerError
from evidence.errors import Unavailable


@cache
def broker() -> Broker:
    return Broker(
        settings.FORGE_HOME / "broker", settings.FORGE_SANDBOX, settings.FORGE_BROKER_SOCKET or None
    )


@contextmanager
def reporting_faults() -> Iterator[Broker]:
    """For work that a person is waiting on: the broker's fault becomes their message."""
    try:
        yield broker()
    except BrokerError as error:
        raise Unavailable(str(error)) from error

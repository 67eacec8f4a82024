import time
from itertools import count
from types import SimpleNamespace

import pytest
from django.test import Client
from rest_framework.test import APIClient

from forge_site import accounts
from forge_site.access import counters, people
from forge_site.access.models import Role, Token

PASSWORD = "seven tall chimneys"
_days = count()


@pytest.fixture(autouse=True)
def _quick_hashing(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """It stands still, on a day of the test's own: no count is inherited, and no window ends."""
    clock = SimpleNamespace(now=next(_days) * 86_400, monotonic=time.monotonic)
    clock.time = lambda: clock.now
    monkeypatch.setattr(counters, "time", clock)
    return clock


def person(role, name=None):
    user = people.add(name or role, Role(role))
    user.set_password(PASSWORD)
    user.save()
    return user


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def calling_with(secret):
    client = APIClient()
    client.default_format = "json"
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {secret}")
    return client


def caller(user, **options):
    return calling_with(accounts.issue(user, Token.Kind.API, **options))

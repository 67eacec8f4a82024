import signal

import pytest
from django.conf import settings as django_settings
from hypothesis import settings as hypothesis_settings
from rest_framework.test import APIClient

from evidence.owner import owner
from forge_site import accounts
from forge_site.models import Token
from missions import sandbox
from tests.missions.lab import Lab

# Under a shell that ignores Ctrl-C, the commands that tests start would ignore it too.
signal.signal(signal.SIGINT, signal.default_int_handler)
hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture
def token(transactional_db):
    return accounts.issue(owner(), Token.Kind.API)


@pytest.fixture
def api(token):
    client = APIClient()
    client.default_format = "json"
    client.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")
    return client


@pytest.fixture
def lab(transactional_db, tmp_path):
    return Lab(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def _no_broker_outlives_the_tests():
    yield
    sandbox.broker().stop()


@pytest.fixture(scope="session")
def django_db_modify_db_settings_xdist_suffix():
    """Each worker has a database of its own, and its child processes must find the same one."""


def pytest_collection_modifyitems(config, items):
    """On the team profile, only what touches the database is worth running again."""
    if django_settings.FORGE_TEAM:
        again = [item for item in items if _uses_the_database(item)]
        config.hook.pytest_deselected(
            items=[item for item in items if not _uses_the_database(item)]
        )
        items[:] = again


def _uses_the_database(item):
    asks = {"db", "transactional_db"} & set(item.fixturenames)
    return bool(asks or item.get_closest_marker("django_db")) and not item.get_closest_marker(
        "once"
    )

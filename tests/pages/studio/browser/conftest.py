"""One server, one browser and one stand-in model for each file of tests."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.pages.browser.conftest import browser, lab, page, root  # noqa: F401
from tests.server import running_server
from tests.studio.proposals.stage import ROLES, Catalogues
from tests.studio.world import World


@pytest.fixture(scope="module")
def outside():
    with World(SimpleNamespace(STUDIO_KEYS_AND_URLS={})) as world:
        world.model.ROLES = ROLES | world.model.ROLES
        yield world


@pytest.fixture(scope="module")
def server(django_db_setup, django_db_blocker, root, outside):  # noqa: F811
    catalogues = Catalogues(outside.site())
    settings = outside.environment() | catalogues.environment
    with ExitStack() as stack:
        with django_db_blocker.unblock():  # A team server's sign-in link is made here.
            running = stack.enter_context(running_server(root, **settings))
        yield running


@pytest.fixture
def model(outside):
    outside.model.calls.clear()
    outside.model.always.clear()
    return outside.model

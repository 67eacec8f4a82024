"""One server, one browser and one stand-in model for each file of tests."""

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
def server(django_db_setup, root, outside):  # noqa: F811
    catalogues = Catalogues(outside.site())
    with running_server(root, **outside.environment() | catalogues.environment) as running:
        yield running


@pytest.fixture
def model(outside):
    outside.model.calls.clear()
    outside.model.always.clear()
    return outside.model

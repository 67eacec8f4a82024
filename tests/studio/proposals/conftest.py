import pytest

from studio.tools import scholarly
from tests.studio.proposals.stage import ROLES, Catalogues


@pytest.fixture
def catalogues(world, monkeypatch):
    monkeypatch.setattr(scholarly, "SECONDS_APART", dict.fromkeys(scholarly.SECONDS_APART, 0))
    world.model.ROLES = ROLES | world.model.ROLES
    catalogues = Catalogues(world.site())
    for name, url in catalogues.urls.items():
        world.configure(name, url)
    return catalogues

import pytest

from studio.llm import caller
from studio.tools import searching
from tests.studio.world import World


@pytest.fixture
def world(settings, transactional_db, monkeypatch):
    monkeypatch.setattr(caller, "BACK_OFF_SECONDS", 0.01)
    searching.breakers.clear()
    with World(settings) as world:
        yield world


@pytest.fixture(params=["anthropic", "openai"])
def either_sdk(request, world):
    world.use(request.param)
    return world

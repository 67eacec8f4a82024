import pytest

from studio.llm import caller
from studio.tools import lookup, searching
from tests.studio.world import World


@pytest.fixture
def world(settings, transactional_db, monkeypatch):
    monkeypatch.setattr(caller, "BACK_OFF_SECONDS", 0.01)
    # A busy machine must not pass for a slow host.
    for grace in ("GRACE_WITH_MOST_SECONDS", "GRACE_SECONDS"):
        monkeypatch.setattr(lookup, grace, lookup.GRACE_WITH_LITTLE_SECONDS)
    searching.breakers.clear()
    with World(settings) as world:
        yield world


@pytest.fixture(params=["anthropic", "openai"])
def either_sdk(request, world):
    world.use(request.param)
    return world

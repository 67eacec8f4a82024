"""The shipped engine, through the real SDKs against a loopback server."""

import pytest

from tests.missions.test_repair import decide, finished, waiting
from tests.studio.world import World


def edits(*pairs):
    listed = [{"path": "lib.py", "old": old, "new": new} for old, new in pairs]
    return {"reason": "Python 3 has other names.", "edits": listed}


@pytest.fixture
def world(settings, transactional_db):
    settings.FORGE_PATCH_ENGINE = "studio.patch_engine.suggest"
    with World(settings) as world:
        yield world


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_models_repair_reaches_verified_with_patch(lab, world, provider):
    world.use(provider)
    world.model.script["writer"] += [
        edits(("absent", "x")),
        edits(("len(xrange(4)) / long(5)", "0.8")),
        edits(("xrange", "range"), ("long", "int")),
    ]
    mission = waiting(lab)
    approval = mission.approvals.get()
    assert (approval.reason, approval.author.startswith(provider)) == (
        "Python 3 has other names.",
        True,
    )
    assert "0.8" not in world.model.calls[0].prompt
    assert 0 < mission.cost_usd < 1

    decide(approval)
    assert finished(mission).verdict == "VERIFIED_WITH_PATCH"
    assert len(world.model.calls) == 3


def test_no_call_is_made_that_could_pass_the_budget(lab, world):
    mission = waiting(lab, budget={"max_cost_usd": 0.0001})
    assert world.model.calls == []
    assert "budget.max_cost_usd" in mission.message

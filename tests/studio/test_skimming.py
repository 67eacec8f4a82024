import pytest

from studio.tools.reader import Snapshot
from tests.studio.servers import article
from tests.studio.world import GROWTH, HARVEST

pytestmark = pytest.mark.once
FILLER = [f"Item {n} of the shop's catalogue is a blue mug with a handle. " * 5 for n in range(60)]


def plan(world, *queries):
    world.model.always["planner"] = {"parts": [{"question": q, "queries": [q]} for q in queries]}


def roles(world):
    return [call.role for call in world.model.calls]


def test_quick_lets_code_pick_the_quotes_when_the_pages_bear_on_every_part(world):
    world.web.serve("/growth", article("Growth", *FILLER[:40], f"{GROWTH}.", *FILLER[40:]))
    wall = world.web.serve("/wall", article("Sign in", "Sign in to read about kelp."))
    world.finds(wall, *world.pages)
    plan(world, "giant kelp growth in cold water", "tonnes of kelp harvested")
    run = world.ask()
    assert (run["status"], roles(world)) == ("SUCCEEDED", ["planner", "writer"])
    prompt = world.model.calls[-1].prompt
    assert (GROWTH in prompt, HARVEST in prompt, "Sign in" in prompt) == (True, True, False)
    assert prompt.count("blue mug") <= 5


@pytest.mark.parametrize(
    ("queries", "options"),
    [
        (["giant kelp grows", "kelp harvested", "sea otters and urchins"], {}),
        (["cold water"], {}),
        (["giant kelp grows", "kelp harvested"], {"files": [Snapshot("", "mine", "It is brown.")]}),
        (["giant kelp grows", "kelp harvested"], {"level": "verified"}),
    ],
    ids=["a part is not covered", "one page", "a file", "verified"],
)
def test_otherwise_the_researchers_model_reads(world, queries, options):
    plan(world, *queries)
    world.ask(**options)
    assert "researcher" in roles(world)

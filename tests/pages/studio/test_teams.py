import pytest

from evidence.models import Event
from studio.log.state import state_of
from studio.models import Run
from studio.pages.models import DryRun
from studio.teams import stored as teams
from studio.teams.levels import levels, team_for
from studio.teams.models import StoredAgent, StoredTeam
from tests.pages.studio.reading import finish, parsed, read, region, words
from tests.studio.world import QUESTION


def filled(page, **changes):
    """The page's main form as a browser would send it."""
    typed = {}
    for name, value in page.xpath("//main//form")[-1].form_values():
        typed.setdefault(name, []).append(value)
    return typed | changes


def design(visitor, level="verified", **changes):
    page = read(visitor, "/studio/designer/", **{"from": level})
    return visitor.post("/studio/designer/", filled(page, **changes))


def build(visitor, **changes):
    page = read(visitor, "/studio/builder/", **{"from": "quick/writer"})
    return visitor.post("/studio/builder/", filled(page, **{"name": "poet", **changes}))


@pytest.mark.parametrize("level", levels())
def test_a_copy_of_a_level_is_the_same_team(visitor, level):
    design(visitor, level, name="My Copy", action="save")
    copy, original = teams.named("my-copy"), team_for(level)
    assert (copy.agents, copy.loops) == (original.agents, original.loops)
    assert set(copy.edges) == set(original.edges)


@pytest.mark.parametrize("action", ["save", "dry-run"])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"0-after": "2"}, "would never end"),
        ({"2-after": "0"}, "writer must come after a researcher"),
        ({"remove": "2"}, "exactly one writer"),
        ({"1-back_to": "3"}, "only to an agent before it"),
        ({"1-name": "planner"}, "the same name"),
        ({"3-times": "6"}, "reviewer · Times"),
        ({"1-agent": "nobody"}, "researcher · Agent"),
        ({"row": []}, "exactly one writer"),
    ],
)
def test_a_team_that_cannot_run_is_refused_with_the_reason(visitor, action, change, reason):
    refused = design(visitor, name="mine", action=action, **change)
    assert refused.status_code == 422
    assert reason in region(parsed(refused), "design")
    assert filled(parsed(refused))["name"] == ["mine"]
    assert StoredTeam.objects.count() == DryRun.objects.count() == 0


def test_a_name_in_use_is_not_overwritten(visitor):
    design(visitor, "quick", name="mine", action="save")
    build(visitor, prompt="First.")
    for refused in [
        design(visitor, name="mine", action="save"),
        design(visitor, name="Deep", action="save"),
        build(visitor, prompt="Second."),
    ]:
        assert "taken" in region(parsed(refused), "id_name_error")
    assert len(teams.named("mine").agents) == 3
    assert teams.stored_agents()["poet"].prompt == "First."


@pytest.mark.parametrize(
    ("change", "place", "reason"),
    [
        ({"role": "reviewer"}, "main", "low effort"),
        ({"tools": "search"}, "main", "cannot use search"),
        ({"rounds": "11"}, "id_rounds_error", "10"),
        ({"model": "gpt"}, "id_model_error", "openai:qwen3"),
    ],
)
def test_an_agent_that_cannot_work_is_refused(visitor, change, place, reason):
    assert reason in region(parsed(build(visitor, **change)), place)
    assert not StoredAgent.objects.exists()


def test_a_stored_team_runs_with_its_agents_as_they_are_now(visitor, world):
    build(visitor, prompt="Write in verse.")
    design(visitor, "quick", name="bards", action="save", **{"2-agent": "poet"})
    edit = read(visitor, "/studio/agents/poet/")
    visitor.post("/studio/agents/poet/", filled(edit, prompt="Write in haiku."))

    breaking = visitor.post("/studio/agents/poet/", filled(edit, role="planner"))
    assert "bards: This team cannot run" in region(parsed(breaking), "main")
    assert visitor.post("/studio/agents/poet/delete").status_code == 409

    visitor.post("/studio/new/", {"question": QUESTION, "level": "bards", "search": "on"})
    finish(run := Run.objects.get())
    assert world.model.asked("writer")[0].system.startswith("Write in haiku.")
    visitor.post("/studio/teams/bards/delete")
    visitor.post("/studio/agents/poet/delete")
    assert StoredTeam.objects.count() == StoredAgent.objects.count() == 0
    assert (state_of(run.id).status, run.level) == ("SUCCEEDED", "bards")


@pytest.mark.parametrize("level", ["deep", "proposal"])
def test_a_dry_run_calls_nothing_and_counts_nowhere(visitor, world, api, level):
    counted = {"": "found", "providers/": "main", "new/": "main"}

    def statistics():
        return [region(read(visitor, f"/studio/{page}"), name) for page, name in counted.items()]

    before = statistics()
    page = read(visitor, design(visitor, level, action="dry-run")["Location"])
    states = page.xpath("//*[@id='canvas']//*[@data-agent]/@data-state")
    assert states == ["DONE"] * len(team_for(level).agents)
    assert "sent back 2 of 2" in region(page, "canvas")
    assert "Would call openai:" in region(page, "board")
    for text in [*words(page, "//title")[:1], *words(page, "//main//section")]:
        assert "Simulated" in text

    assert not world.model.requests
    assert not world.web.requests
    assert statistics() == before
    assert not Event.objects.exclude(kind__startswith="simulated.").exists()
    assert not Run.objects.exists()
    dry = DryRun.objects.get().id
    assert api.get(f"/api/research/{dry}").status_code == 404
    assert visitor.get(f"/studio/runs/{dry}/").status_code == 404


def test_a_dry_run_names_a_missing_key_and_gives_the_design_back(visitor):
    tried = design(visitor, name="mine", action="dry-run", **{"1-name": "scout"})
    page = read(visitor, tried["Location"])
    assert "No model is set up" in region(page, "standing")
    [back] = page.xpath("//a[contains(@href, 'design/')]/@href")
    typed = filled(parsed(visitor.get(back)))
    assert (typed["name"], typed["1-name"]) == (["mine"], ["scout"])


def test_neither_new_run_nor_the_api_starts_a_dry_run(visitor, world, api):
    for asked in ({"level": "dry-run"}, {"level": "quick", "dry_run": True}):
        assert api.post("/api/research", {"question": QUESTION, **asked}).status_code == 422
    refused = visitor.post("/studio/new/", {"question": QUESTION, "level": "dry-run"})
    assert refused.status_code == 422
    assert Run.objects.count() == DryRun.objects.count() == 0

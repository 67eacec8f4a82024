from functools import partial

import pytest

from missions import preparations
from missions.models import Mission, Preparation
from studio import runs
from studio.teams.levels import team_for
from tests.pages.studio.completing import typed_for
from tests.pages.studio.reading import address, finish, parsed, read, region, words
from tests.studio.proposals import running, stage


@pytest.fixture
def handoff(visitor, world, catalogues, lab, settings, monkeypatch):
    """The form's address. Pins are resolved at once, in place of a queue."""
    settings.FORGE_REPO_ROOTS = [lab.folder]
    monkeypatch.setattr(preparations, "_ring", lambda pk: preparations.run(str(pk)))
    running.propose(world)
    return f"{address(world.run)}handoff/"


def resolved(visitor, handoff, typed):
    return visitor.post(handoff, typed, follow=True).redirect_chain[-1][0]


def test_a_skipped_clarification_and_a_chosen_route_lead_to_the_panels_cards(
    visitor, world, catalogues
):
    world.model.script["expert"] = [partial(stage.expert, score=2)]
    world.model.script["router"] = [{"experts": [{"name": "novelty"}, {"name": "statistics"}]}]
    finish(run := runs.create(stage.QUESTION, team_for("proposal")))
    waiting = read(visitor, address(run))
    assert "Small networks" in region(waiting, "waiting-for")
    assert waiting.xpath("//*[@id='canvas']//*[@data-state='WAITING_INPUT']/@data-agent") == [
        "clarifier"
    ]
    visitor.post(f"{address(run)}clarify", {"answer": ["Ignored"], "direction": 1, "skip": ""})
    finish(run)
    assert words(read(visitor, address(run)), "//article//h3") == ["safest", "limit", "boldest"]
    visitor.post(f"{address(run)}route", {"route": "route-2"})
    finish(run)

    page = parsed(visitor.post(f"{address(run)}route", {"route": "route-1"}, follow=True))
    assert "not waiting for a route" in region(page, "main")
    assert "Skipped" in region(page, "brief")
    assert "the limit case" in region(page, "proposal")
    assert sorted(words(page, "//*[@class='score']")) == ["2/10", "7/10", "7/10", "7/10"]
    assert words(page, "//*[@id='canvas']/svg")[0].count("Not on the panel") == 2
    assert "Retracted" in words(page, "//tr[.//a[text()='Dropout cures all']]")[0]
    assert visitor.get(f"{address(run)}proposal.json").json()["status"] == "UNVERIFIED"


def test_no_suggestion_gets_into_the_spec_by_itself(visitor, handoff, lab):
    page = read(visitor, handoff)
    assert {value for _, value in page.xpath("//main//form")[0].form_values()[1:]} <= {"", None}
    assert "python main.py" in page.xpath("//button[@data-adopt]/@value")

    typed = typed_for(lab, 0.8)
    refused = parsed(visitor.post(handoff, typed | {"command": "", "locator": " "}))
    assert "required" in region(refused, "id_command_error")
    assert "required" in region(refused, "id_locator_error")
    assert not Preparation.objects.exists()

    confirming = resolved(visitor, handoff, typed)
    assert typed["commit"] in region(read(visitor, confirming), "pins")
    assert not Mission.objects.exists()
    for _ in range(2):
        visitor.post(confirming, {"command": "python main.py"})
    spec = Mission.objects.get().spec
    assert (spec.execution.run_argv, spec.claims[0].name) == (["python", "other.py"], "mine")
    assert spec.mode == "reproduce"


def test_claims_and_inputs_can_be_added_and_an_empty_one_does_not_count(visitor, handoff, lab):
    typed = typed_for(lab, 0.8)
    for more in ("claim", "claim", "input"):
        page = parsed(visitor.post(handoff, typed | {"add": more}))
        assert not page.xpath("//*[@aria-invalid]")
        typed = {name: value or "" for name, value in page.xpath("//main//form")[0].fields.items()}
    assert typed["command"] == "python other.py"
    typed |= {f"{name}-3": typed[name] for name in ("output", "locator", "comparator")}
    typed |= {"claim-3": "again", "input_path-1": "data/paper.txt"}
    typed |= {"input_source-1": typed["paper"]}
    for value in ("", "high"):
        page = parsed(visitor.post(handoff, typed | {"expected_value-3": value}, follow=True))
        assert page.xpath("//*[@aria-invalid]/@name") == ["expected_value-3"]

    visitor.post(resolved(visitor, handoff, typed | {"expected_value-3": "0.80"}))
    spec = Mission.objects.get().spec
    assert [claim.name for claim in spec.claims] == ["mine", "again"]
    assert [(each.path, each.sha256) for each in spec.inputs] == [
        ("data/paper.txt", spec.paper.sha256)
    ]


def test_a_pin_that_does_not_resolve_comes_back_to_its_field(visitor, handoff, lab):
    typed = typed_for(lab, 0.8)
    for name, value in {
        "commit": "no-such-branch",
        "paper": "/etc/hostname",
        "timeout_seconds": "1 minute",
        "max_cost_usd": "101",
        "expected_value": "high",
        "environment": f"sha256:{'1' * 64}",
    }.items():
        page = parsed(visitor.post(handoff, typed | {name: value}, follow=True))
        assert page.xpath("//*[@aria-invalid]/@name") == [name]
        assert page.get_element_by_id(f"id_{name}").value == value
    assert not Mission.objects.exists()


def test_a_mission_that_did_not_reproduce_is_shown_as_plainly(visitor, world, handoff, lab):
    visitor.post(resolved(visitor, handoff, typed_for(lab, 0.61)))
    lab.finish((mission := Mission.objects.get()).tasks.get().attempts.get())
    page = read(visitor, address(world.run))
    assert "NOT_REPRODUCED" in region(page, "results")
    assert "0.61" in region(page, "results")
    assert "UNVERIFIED" in region(page, "proposal")
    assert visitor.get(f"/studio/results/{mission.pk}").status_code == 409
    assert not region(read(visitor, address(world.run), at=5), "results")

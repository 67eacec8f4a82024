import threading

import pytest

from studio.log.proposing import Plan
from studio.log.state import state_of
from studio.proposals.rules import problems_of
from studio.teams.levels import team_for, unattended, without_search
from studio.tools.reader import Snapshot
from tests.studio.proposals.running import propose
from tests.studio.proposals.stage import FINDING, PLAN, QUESTION, chair, expert, proposer

pytestmark = [pytest.mark.once, pytest.mark.usefixtures("catalogues")]


def rounds(world):
    return state_of(world.run.id).proposing.rounds


def test_five_reviewers_work_at_once_alone_and_from_passages(world):
    together = threading.Barrier(5, timeout=30)
    world.model.always["expert"] = lambda call: (together.wait(), expert(call))[1]
    assert propose(world)["status"] == "SUCCEEDED"
    [only] = rounds(world)
    assert len(only.cards) == len(world.model.asked("expert")) == 5
    assert only.panel.experts["statistics"] == "It needs statistics."
    assert all(card.quotes for card in only.cards.values())
    for call in world.model.asked("expert"):
        assert f"Dropout in small networks>{FINDING}" in call.prompt
        assert "Opinion" not in call.prompt
    assert world.model.asked("chair")[0].prompt.count("Opinion") == 5


@pytest.mark.parametrize(
    ("reply", "seated"),
    [
        (lambda call: call.refuse(400), ["methodology", "reproducibility"]),
        ({"experts": [{"name": "astrology"}, {"name": "Novelty"}]}, ["novelty", "methodology"]),
    ],
)
def test_a_poor_routing_falls_back_to_three_with_the_devil(world, reply, seated):
    world.model.always["router"] = reply
    propose(world)
    [only] = rounds(world)
    assert set(only.panel.experts) == {*seated, "devils-advocate"}
    assert set(only.cards) == set(only.panel.experts)
    assert [each["agent"] for each in world.logged("fallback")] == ["router"]


@pytest.mark.parametrize(("lowest", "second_round"), [(4, False), (3, True)])
def test_disagreement_brings_the_devil_back_with_the_other_reviews(world, lowest, second_round):
    world.model.always["expert"] = lambda c: expert(c, lowest if "statistics" in c.system else 7)
    propose(world)
    assert bool(rounds(world)[0].rebuttal) == second_round
    informed = [call for call in world.model.asked("expert") if "Opinion" in call.prompt]
    assert ["devil" in call.system for call in informed] == [True] * second_round
    assert ("second round" in world.model.asked("chair")[0].prompt) == second_round


def test_revise_has_the_proposal_rewritten_and_reviewed_again(world):
    world.model.script["chair"] = [lambda call: chair(call, "Revise")]
    world.model.script["proposer"] = [proposer, lambda c: proposer(c) | {"hypothesis": "Better."}]
    run = propose(world)
    assert "Use five seeds." in world.model.asked("proposer")[1].prompt
    assert ["Better." in call.prompt for call in world.model.asked("expert")].count(True) == 5
    assert [each.decided.decision for each in rounds(world)] == ["revise", "accept"]
    assert run["proposal"]["hypothesis"] == "Better."


def test_a_plan_that_breaks_the_rules_is_never_accepted_and_revising_ends(world):
    world.model.always["proposer"] = lambda c: proposer(c) | {"plan": PLAN | {"baseline": "TBD"}}
    run = propose(world)
    assert [each.decided.decision for each in rounds(world)] == ["revise"] * 3
    assert {"The panel still asks for changes.", "The plan names no baseline."} < {*run["warnings"]}


def test_a_lost_reviewer_and_a_lost_revision_are_named(world):
    world.model.always["expert"] = lambda c: expert(c, 70 if "novelty" in c.system else 7)
    world.model.script["chair"] = [lambda call: chair(call, "revise")]
    world.model.script["proposer"] = [proposer, lambda call: call.refuse(400)]
    run = propose(world)
    assert (run["status"], len(rounds(world)), len(world.model.asked("chair"))) == (
        "DEGRADED",
        1,
        1,
    )
    assert "novelty gave no review" in run["answer"]
    assert "The revision was not written" in run["answer"]


def test_with_no_route_there_is_no_proposal(world, api):
    world.model.always["explorer"] = lambda call: call.refuse(400)
    assert propose(world)["status"] == "FAILED"
    assert api.get(f"/api/research/{world.run.id}/proposal").status_code == 409


def test_a_model_can_invent_no_reference_repository_or_figure(world):
    invented = {
        "hypothesis": "It helps [Q1], see https://made.up/paper.",
        "rationale": f"{FINDING.replace('0.8', '0.99')} [Q1].",
        "repository": "https://github.com/made/up",
        "run_argv": ["make", "&&", "python", "main.py"],
        "metric_artifact_path": "../result.json",
    }
    world.model.always["proposer"] = lambda call: proposer(call) | invented
    run = propose(world)
    assert run["proposal"]["hypothesis"] == "It helps, see ‹link removed›."
    assert run["proposal"]["missing_fields"][:3] == [
        "repository.url_or_path",
        "execution.run_argv",
        "metric.artifact_path",
    ]
    assert "**[unsupported]**" in run["answer"]


def test_without_search_no_catalogue_hears_of_your_file(world, catalogues):
    team = unattended(without_search(team_for("proposal")))
    run = world.ask(team, QUESTION, files=[Snapshot("", "notes.txt", f"{FINDING}.")])
    assert (run["status"], dict(catalogues.site.requests)) == ("SUCCEEDED", {})


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({}, None),
        ({"metric": "test_accuracy"}, None),
        ({"metric": "准确率", "success_condition": "准确率至少达到 80%"}, None),
        ({"data": " n/a. "}, "no data"),
        ({"metric": ""}, "no metric"),
        ({"success_condition": "Accuracy improves on the one from 2019"}, "no number"),
        ({"success_condition": "A loss under 0.3"}, "does not mention"),
    ],
)
def test_the_rules_of_a_plan(change, problem):
    found = problems_of(Plan(**PLAN | change))
    assert [problem in each for each in found] == [True] * bool(problem)

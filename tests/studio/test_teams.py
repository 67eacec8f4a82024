import threading

import pytest
from pydantic import ValidationError

from studio.teams.levels import levels, team_for
from studio.teams.schema import Team
from tests.studio.servers import researcher, reviewer, writer
from tests.studio.world import GROWTH, HARVEST


def calling(tool, text):
    return lambda call: researcher(call) | {"calls": [{"tool": tool, "input": text}]}


def test_quick_plans_researches_and_writes_and_says_that_nobody_checked(either_sdk):
    run = either_sdk.ask("quick")
    assert run["status"] == "SUCCEEDED"
    assert [call.role for call in either_sdk.model.calls] == ["planner", "researcher", "writer"]
    assert GROWTH in run["answer"]
    assert {source["url"] for source in run["sources"]} == set(either_sdk.pages)
    assert {sentence["verdict"] for sentence in run["sentences"]} == {"unchecked"}
    [warning] = run["warnings"]
    assert "not fact-checked" in warning
    assert warning in run["answer"]
    assert run["cost_usd"] == pytest.approx(3 * (1000 * 0.1 + 200 * 0.5) / 1e6)


def test_verified_has_another_model_judge_every_cited_sentence_in_context(either_sdk):
    run = either_sdk.ask("verified")
    assert (run["status"], run["warnings"]) == ("SUCCEEDED", [])
    assert [sentence["verdict"] for sentence in run["sentences"]] == ["supported"] * 2
    [review], [draft] = either_sdk.model.asked("reviewer"), either_sdk.model.asked("writer")
    assert review.body["model"] != draft.body["model"]
    assert "It needs light and nitrate" in review.prompt
    assert either_sdk.logged("model.started")[-1]["effort"] == "medium"


def test_a_draft_that_is_sent_back_is_mended_and_only_the_change_is_judged_again(world):
    world.model.always["reviewer"] = lambda call: reviewer(call, rejecting="always")
    world.model.script["writer"] = [
        lambda call: writer(call).replace("kelp grows", "kelp always grows")
    ]
    run = world.ask("verified")
    assert (run["status"], run["warnings"]) == ("SUCCEEDED", [])
    assert "always" not in run["answer"]
    assert "Judged." in world.model.asked("writer")[1].prompt
    assert [call.prompt.count("<claim ") for call in world.model.asked("reviewer")] == [2, 1]
    assert [each["target"] for each in world.logged("handoff") if each["back"]] == ["writer"]


def test_sending_back_is_bounded_and_what_stays_unsupported_is_marked(world):
    world.model.always["reviewer"] = lambda call: reviewer(call, rejecting="Farms")
    run = world.ask("verified")
    assert len(world.model.asked("writer")) == 3
    assert run["answer"].count("**[unsupported]**") == 1
    assert [s["text"] for s in run["sentences"] if s["verdict"] == "unsupported"] == [f"{HARVEST}."]


def test_a_review_that_skips_a_sentence_does_not_count(world):
    world.model.always["reviewer"] = {"verdicts": [{"claim": 1, "supported": True}]}
    run = world.ask("verified")
    assert run["status"] == "DEGRADED"
    assert "not fact-checked" in run["warnings"][0]
    assert {sentence["verdict"] for sentence in run["sentences"]} == {"unchecked"}


def test_a_failed_revision_leaves_the_marked_draft(world):
    world.model.always["reviewer"] = lambda call: reviewer(call, rejecting="Farms")
    world.model.script["writer"] = [writer, lambda call: call.refuse(400)]
    run = world.ask("verified")
    assert run["status"] == "DEGRADED"
    assert "**[unsupported]**" in run["answer"]
    assert len(world.model.asked("writer")) == 2


def test_deep_has_three_researchers_at_once_who_share_a_board_and_their_pages(world):
    together = threading.Barrier(3, timeout=30)

    def first_round(call):
        together.wait()
        part = call.prompt.split("Your task:\n")[1].split("\n")[0]
        return calling("search", f"more on {part}")(call) | {"summary": f"News of {part}"}

    world.model.script["researcher"] = [first_round] * 3
    # Whichever post is a teammate's latest, the last to start its second round sees it.
    world.model.always["researcher"] = {"quotes": [], "summary": "News of Part, at last"}
    run = world.ask("deep")
    assert run["status"] == "SUCCEEDED"
    assert {post["text"] for post in world.logged("board.posted")} >= {
        f"News of Part {n}" for n in range(3)
    }
    assert any("News of Part" in call.prompt for call in world.model.asked("researcher")[3:])
    assert world.model.asked("writer")[0].prompt.count("<board ") == 3
    assert len(world.web.requests["/growth"]) == 1


def test_a_teammate_answers_from_its_notes(world):
    world.model.script["researcher"] = [
        calling("ask", "planner: Which species?"),
        {"quotes": [], "summary": "Giant kelp only."},
    ]
    assert world.ask("verified")["status"] == "SUCCEEDED"
    _, asked, informed = world.model.asked("researcher")
    assert "Your plan:\nPart 0" in asked.prompt
    assert "Giant kelp only." in informed.prompt
    [answer] = world.logged("question.answered")
    assert (answer["agent"], answer["asker"]) == ("planner", "researcher")


def test_a_teammate_gets_one_look_up_and_cannot_ask_on(world):
    def ask(call):
        world.finds(
            world.web.serve("/depth", "Kelp lives at depths of 40 metres.", kind="text/plain")
        )
        return "ASK researcher: At what depths does kelp live?"

    greedy = [{"tool": "search", "input": f"kelp depths {n}"} for n in range(3)]
    world.model.script["writer"] = [ask]
    world.model.script["researcher"] = [
        researcher,
        {"quotes": [], "calls": greedy},
        calling("ask", "writer: ?"),
    ]
    run = world.ask("verified")
    assert GROWTH in world.model.asked("researcher")[1].prompt
    assert len(world.web.requests["/search"]) == 2
    assert len(world.logged("question.asked")) == 1
    assert "depths of 40 metres" in run["answer"]


def test_each_round_says_how_many_are_left_and_the_last_forces_a_write_up(world):
    world.model.always["researcher"] = lambda call: calling("search", f"q{len(world.model.calls)}")(
        call
    )
    assert world.ask("verified")["status"] == "SUCCEEDED"
    calls = world.model.asked("researcher")
    assert [call.prompt.split("Rounds left: ")[1][0] for call in calls] == ["2", "1", "0"]
    assert "calls" not in calls[-1].body["response_format"]["json_schema"]["schema"]["properties"]
    assert len(world.web.requests["/search"]) == 3


def test_a_model_that_writes_only_prose_still_gets_its_searches_and_pages(either_sdk):
    either_sdk.model.always |= {"planner": "Gladly!", "researcher": "Kelp is a seaweed."}
    run = either_sdk.ask()
    assert run["status"] == "DEGRADED"
    assert either_sdk.web.requests["/search"][0].query["q"] == run["question"]
    assert GROWTH in either_sdk.model.asked("writer")[0].prompt
    assert [each["to"] for each in either_sdk.logged("fallback")] == [
        "the question",
        "best passages",
    ]


def test_a_team_of_ones_own_runs_on_the_same_engine(world):
    agents = [
        {"name": "scout", "role": "researcher", "prompt": "Be quick.", "tools": ["search"]},
        {
            "name": "poet",
            "role": "writer",
            "prompt": "Rhyme.",
            "model": "openai:bard",
            "effort": "high",
        },
    ]
    team = Team(name="pair", agents=agents, edges=[{"source": "scout", "target": "poet"}])
    assert world.ask(team)["level"] == "pair"
    [call] = world.model.asked("writer")
    assert (call.body["model"], call.body["reasoning_effort"]) == ("bard", "high")
    assert call.system.startswith("Rhyme.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda team: team["agents"][3].update(effort="low"), "low effort"),
        (lambda team: team["agents"][3].update(tools=["search"]), "cannot use search"),
        (lambda team: team["agents"][1].update(name="planner"), "same name"),
        (lambda team: team["edges"][0].update(target="nobody"), "no agent called nobody"),
        (lambda team: team["edges"].append({"source": "writer", "target": "planner"}), "never end"),
        (lambda team: team["edges"].pop(1), "must come after a researcher"),
        (lambda team: team["loops"][0].update(source="planner"), "only to an agent before"),
    ],
)
def test_a_team_that_cannot_run_is_refused(change, message):
    team = team_for("verified").model_dump(mode="json")
    change(team)
    with pytest.raises(ValidationError, match=message):
        Team(**team)


def test_the_levels_are_the_four_that_are_documented():
    assert [team_for(level.upper()).name for level in levels()] == [
        "quick",
        "verified",
        "deep",
        "proposal",
    ]

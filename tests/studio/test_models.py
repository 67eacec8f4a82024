import json
import threading
import time

import pytest

from evidence import events
from evidence.errors import BadInput, Unavailable
from studio.llm.prices import Prices
from studio.llm.routes import Route
from studio.models import Run
from studio.review import judge
from studio.services import Service
from tests.studio.servers import Model, planner, researcher, reviewer

pytestmark = pytest.mark.once


def limit(call):
    return call.body.get("max_tokens") or call.body["max_completion_tokens"]


def cut(call):
    call.begin()
    call.say(json.dumps(planner(call)))


def overloaded_in_mid_stream(call):
    call.begin()
    call.event(type="error", error={"type": "overloaded_error", "message": "Overloaded"})


def garbled_stream(call):
    call.begin()
    call.request.wfile.write(b"event: content_block_delta\ndata: {oops\n\n")


def thinking_for_ever(call):
    call.begin()
    while not call.request.server.closing.wait(0.01):
        call.say("Hmm. ", thought=True)


def only_keep_alives(call):
    call.begin()
    while not call.request.server.closing.wait(0.01):
        call.request.wfile.write(b": OPENROUTER PROCESSING\n\n")


@pytest.mark.parametrize(
    ("provider", "model", "effort"),
    [
        ("anthropic", "claude-haiku-5-5", lambda body: body["output_config"]["effort"]),
        ("openrouter", "anthropic/claude-haiku-5.5", lambda body: body["reasoning"]["effort"]),
        ("openai", "gpt-6-luna", lambda body: body["reasoning_effort"]),
    ],
)
def test_one_key_is_enough_and_every_call_sets_effort_and_a_limit(world, provider, model, effort):
    world.use(provider)
    assert world.ask("verified")["cost_usd"] > 0
    calls = world.model.calls
    assert calls[0].body["model"] == model
    assert [effort(call.body) for call in calls] == ["low", "low", "medium", "medium"]
    assert all(limit(call) >= 2048 for call in calls)


@pytest.mark.parametrize("provider", ["anthropic", "openrouter", "openai"])
def test_only_a_server_of_ones_own_gets_a_schema_with_bounds(world, provider):
    world.use(provider)
    world.ask("verified")
    bodies = [json.dumps(call.body) for call in world.model.calls if call.role != "writer"]
    assert all('"additionalProperties": false' in body for body in bodies)
    assert {"maxItems" in body for body in bodies} == {provider == "openai"}


def test_with_no_key_the_user_is_told_how_to_set_one_and_nothing_runs(world):
    world.use()
    with pytest.raises(Unavailable, match=r"ANTHROPIC_API_KEY.*\.env"):
        world.ask()
    with pytest.raises(Unavailable, match="OPENROUTER_API_KEY"):
        judge([("A claim.", ["A passage."])])
    assert not Run.objects.exists()


def test_offline_calls_no_provider_whose_address_is_not_set(world):
    world.configure("openai", key="sk-openai-secret")
    with pytest.raises(Unavailable, match="FORGE_OFFLINE"):
        world.ask()


def test_a_local_model_needs_no_key_and_its_cost_is_unknown_until_it_is_priced(
    world, settings, tmp_path
):
    world.configure("openai", f"{world.model.url}/v1")
    settings.FORGE_MODEL, settings.FORGE_HOME = "openai:qwen3:8b", tmp_path
    run = world.ask("verified")
    assert {call.body["model"] for call in world.model.calls} == {"qwen3:8b"}
    assert (run["status"], run["cost_usd"], run["input_tokens"]) == ("SUCCEEDED", None, 4000)
    (tmp_path / "prices.toml").write_text('\ufeff"Qwen3:8b" = [1, 5]\r\n')
    assert world.ask()["cost_usd"] == pytest.approx(3 * 0.002)
    (tmp_path / "prices.toml").write_text('qwen3 = "cheap"')
    with pytest.raises(BadInput, match=r"prices\.toml: qwen3"):
        world.ask()
    settings.FORGE_MODEL = "qwen3"
    with pytest.raises(BadInput, match="provider:model"):
        world.ask()


def test_openrouters_own_figure_is_the_cost(world):
    world.use("openrouter")
    world.model.script["planner"] = [lambda call: call.reply(planner(call), cost=0.0123)]
    world.ask()
    assert world.logged("model.finished")[0]["cost_usd"] == 0.0123


def test_an_empty_reply_is_retried_once_with_twice_the_room(either_sdk):
    either_sdk.model.always["writer"] = lambda call: call.reply("<think>Let me see", stop="room")
    run = either_sdk.ask()
    assert [limit(call) for call in either_sdk.model.asked("writer")] == [4000, 8000]
    assert (run["status"], run["answer"]) == ("FAILED", None)
    assert "empty" in run["warnings"][0]
    assert run["cost_usd"] == pytest.approx(4 * 0.0002)


def test_an_answer_that_runs_out_of_room_twice_is_kept_but_degraded(world):
    world.model.always["writer"] = lambda call: call.reply("Kelp grows and", stop="room")
    run = world.ask()
    assert run["status"] == "DEGRADED"
    assert "cut short" in run["answer"]


@pytest.mark.parametrize(
    "fault",
    [
        cut,
        overloaded_in_mid_stream,
        garbled_stream,
        '{"parts": [{"question": ',
        lambda call: call.refuse(529),
        lambda call: call.refuse(429, headers={"Retry-After": "0.05"}),
        lambda call: call.refuse(402, "Over the in-flight spending budget"),
    ],
)
def test_a_passing_fault_is_retried_and_logged(either_sdk, fault):
    either_sdk.model.script["planner"] = [fault]
    assert either_sdk.ask()["status"] == "SUCCEEDED"
    assert len(either_sdk.model.asked("planner")) == 2
    assert len(either_sdk.logged("retry")) == 1


def test_json_inside_a_fence_needs_no_retry(world):
    world.model.script["planner"] = [
        lambda call: f"Here:\n```json\n{json.dumps(planner(call))}\n```"
    ]
    world.ask()
    assert not world.logged("retry")


@pytest.mark.parametrize(
    "final",
    [
        lambda call: call.refuse(429, headers={"Retry-After": 3600}),
        lambda call: call.reply("", stop="no"),
    ],
)
def test_a_refusal_or_a_long_wait_is_not_retried(either_sdk, final):
    either_sdk.model.always["planner"] = final
    assert either_sdk.ask()["status"] == "DEGRADED"
    assert len(either_sdk.model.asked("planner")) == 1


@pytest.mark.parametrize(
    ("stream", "setting", "reason"),
    [
        (thinking_for_ever, "FORGE_CALL_SECONDS", "no end after"),
        (only_keep_alives, "FORGE_SILENCE_SECONDS", "silent for"),
    ],
)
def test_a_stream_cannot_outlast_its_limits(either_sdk, settings, stream, setting, reason):
    def shorten(call):
        setattr(settings, setting, 0.3)
        return researcher(call)

    either_sdk.model.always |= {"researcher": shorten, "writer": stream}
    run = either_sdk.ask()
    assert run["status"] == "FAILED"
    assert reason in run["warnings"][0]
    assert run["cost_usd"] is None
    assert run["known_cost_usd"] > 0


@pytest.mark.parametrize(
    "broke",
    [
        lambda call: call.refuse(402, type="billing_error"),
        lambda call: call.refuse(
            400, "Your credit balance is too low to access the Anthropic API."
        ),
    ],
)
def test_claude_falls_back_to_openrouter_on_billing_and_stays_there(world, broke):
    world.use("anthropic", "openrouter")
    world.model.script["planner"] = [broke]
    assert world.ask("verified")["status"] == "SUCCEEDED"
    assert [call.anthropic for call in world.model.calls] == [True] + [False] * 4
    assert world.model.calls[-1].body["model"] == "anthropic/claude-sonnet-5.6"
    assert world.model.calls[-1].request.headers["Authorization"] == "Bearer sk-openrouter-secret"
    [fallback] = world.logged("fallback")
    assert fallback["to"] == "openrouter:anthropic/claude-haiku-5.5"


def test_a_spent_quota_stops_the_run_at_once(world):
    world.model.always["planner"] = lambda call: call.refuse(429, code="insufficient_quota")
    run = world.ask()
    assert (run["status"], len(world.model.calls), run["cost_usd"]) == ("FAILED", 1, 0)
    assert "Add credit" in run["warnings"][0]


def test_a_wrong_key_is_named_but_never_logged(world):
    world.use("anthropic", "openrouter")
    world.model.always["planner"] = lambda call: call.refuse(401, "Bad key sk-anthropic-secret")
    run = world.ask()
    assert (run["status"], len(world.model.calls)) == ("FAILED", 1)
    assert "Check the key" in run["warnings"][0]
    assert "secret" not in json.dumps([event.data for event in events.after(world.run.id)])


def test_a_server_that_is_down_fails_the_run_with_the_reason(world):
    with Model() as gone:
        world.configure("openai", f"{gone.url}/v1", "sk-openai-secret")
    run = world.ask()
    assert (run["status"], run["answer"]) == ("FAILED", None)
    assert "no connection" in run["warnings"][0]


def test_an_option_that_the_model_refuses_is_dropped_as_a_fallback(either_sdk):
    either_sdk.model.script["planner"] = [lambda call: call.refuse(400, "effort is not supported")]
    assert either_sdk.ask()["status"] == "SUCCEEDED"
    assert ["effort" in json.dumps(call.body) for call in either_sdk.model.calls] == [True] + [
        False
    ] * 3
    assert either_sdk.logged("fallback")[0]["to"].endswith("without effort")


def test_no_call_is_made_that_could_pass_the_cap(world):
    run = world.ask("verified", max_cost_usd=0.01)
    assert (run["status"], world.model.asked("reviewer")) == ("DEGRADED", [])
    assert "cost cap of $0.01" in run["answer"]
    assert "not fact-checked" in run["answer"]
    assert world.ask(max_cost_usd=0.0001)["status"] == "FAILED"
    assert not world.logged("model.started")


def test_parallel_calls_take_turns_when_together_they_could_pass_the_cap(world):
    alone, overlaps = threading.Lock(), []

    def one_at_a_time(call):
        overlaps.append(alone.locked())
        with alone:
            time.sleep(0.1)
        return researcher(call)

    world.model.always["researcher"] = one_at_a_time
    assert world.ask("deep", max_cost_usd=0.004)["known_cost_usd"] <= 0.004
    assert overlaps == [False] * 3


def test_an_unpriced_hosted_model_is_capped_too(world, settings):
    world.use("openrouter")
    settings.FORGE_MODEL = "openrouter:new/model"
    assert world.ask(max_cost_usd=0.01)["status"] == "FAILED"
    assert not world.model.calls


def test_judging_outside_a_run_keeps_order_and_admits_what_it_missed(world):
    def picky(call):
        return (
            call.refuse(400) if "claim 19" in call.prompt else reviewer(call, rejecting="claim 9.")
        )

    world.model.always["reviewer"] = picky
    found = judge([(f"This is claim {n}.", ["A passage."]) for n in range(20)])
    assert [each.supported for each in found] == [True] * 9 + [False] + [True] * 6 + [None] * 4


@pytest.mark.parametrize(
    ("host", "free"), [("localhost:8080", True), ("gpu.lan", True), ("hosted.example", False)]
)
def test_only_a_local_model_without_a_price_is_free_against_the_cap(host, free):
    route = Route(Service("openai", f"http://{host}/v1", "", named=True), "unlisted")
    assert (Prices().for_the_cap(route) == (0, 0)) == free

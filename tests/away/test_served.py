"""Under plain `forge serve`, in a process of its own."""

import threading
from datetime import timedelta

import httpx2
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from evidence.owner import owner
from studio.deliveries.models import Delivery
from studio.models import Run
from studio.schedules.models import Schedule
from tests.away.bot_api import SECRET, STRANGER
from tests.missions.lab import eventually
from tests.server import running_server
from tests.studio.servers import writer
from tests.studio.world import GROWTH, QUESTION


def test_a_question_from_a_chat_is_answered_once_across_a_kill_and_a_429(
    world, bot, tmp_path, capfd
):
    env = world.environment() | bot.environment() | {"FORGE_PUBLIC_URL": "https://forge.example"}
    writing = threading.Event()
    world.model.script["writer"] = [lambda call: writing.set() or call.request.hang(), writer]
    bot.forgets_confirmations = True  # as if the server had died just before confirming
    bot.refuse = lambda text: GROWTH in text and not bot.refused and (429, {"retry_after": 2})
    bot.write(f"/forge quick {QUESTION}", STRANGER)
    bot.write(f"/forge quick {QUESTION}")

    with running_server(tmp_path, **env) as server:
        eventually(lambda: Delivery.objects.filter(status="DONE").count() == 2)
        assert writing.wait(60)
        server.process.kill()
    bot.write("/help")
    with running_server(tmp_path, **env):
        eventually(lambda: not Delivery.objects.filter(status="PENDING") and len(bot.texts()) >= 3)

    run = Run.objects.get()
    started, *later = bot.texts()
    answer, usage = sorted(later, key=lambda text: GROWTH not in text)
    link = f"https://forge.example/studio/runs/{run.id}/"
    assert started.endswith(f"{QUESTION}\n{link}")
    assert usage.startswith("Send /forge")
    for expected in (GROWTH, "Warning", "UNVERIFIED · quick", " s\n", link, *world.pages):
        assert expected in answer
    assert "cost unknown" in answer, "the call that the kill cut off may have been billed"
    assert next(at for _, text, at in bot.sent if text == answer) - bot.refused[0] >= 2
    assert bot.texts(STRANGER) == [f"This chat's id is {STRANGER}."]
    assert len(world.model.asked("planner")) == 1
    assert SECRET not in capfd.readouterr().err


def test_a_schedule_fires_once_for_all_missed_times_and_a_webhook_arrives(world, token, tmp_path):
    schedule = Schedule.objects.create(
        question=QUESTION,
        level="quick",
        cron="0 8 1 1 *",
        time_zone="Asia/Shanghai",
        next_at=timezone.now() - timedelta(days=1000),
        created_by=owner(),
    )
    hook = world.web.serve("/hook", "")

    with running_server(tmp_path, **world.environment()) as server, server.client(token) as client:
        health = httpx2.get(f"{server.url}/healthz", trust_env=False)
        asked = {"question": QUESTION, "level": "quick", "webhook_url": hook}
        accepted = client.post("/api/research", json=asked).json()
        eventually(lambda: schedule.firings.filter(run__status="SUCCEEDED").exists())
        (call,) = eventually(lambda: world.web.requests["/hook"])
        status, metrics = client.get("/api/status").json(), client.get("/metrics").text

    schedule.refresh_from_db()
    assert schedule.firings.count() == 1
    assert schedule.next_at > timezone.now()
    assert (schedule.next_at.month, schedule.next_at.day, schedule.next_at.hour) == (1, 1, 0)
    assert call.body["data"]["run_id"] == accepted["run_id"]
    assert health.status_code == 200
    assert (status["runs"]["ended"], status["schedules"]["overdue"]) == ({"SUCCEEDED": 2}, [])
    samples = {each.name: each.samples for each in text_string_to_metric_families(metrics)}
    assert {sample.value for sample in samples["forge_queue_workers"]} == {1}
    assert samples["forge_run_success_ratio"][0].value == 1
    assert samples["forge_spend_usd"][0].value == status["spend"]["today"]["known_usd"] > 0
    assert samples["forge_balance_usd"] == []

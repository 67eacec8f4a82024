import ast
import gettext
import json
import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone
from django.utils.translation import templatize

from evidence.owner import owner
from forge_site.status import pulse, vitals
from missions import hosts
from missions.models import Host
from studio.schedules.models import Schedule
from studio.telegram.models import Bot
from tests.away.bot_api import SECRET, TOKEN
from tests.missions.lab import eventually, forge
from tests.pages.test_translations import _CALL


@pytest.fixture
def stops(transactional_db, monkeypatch):
    """Stand-ins for a server's threads, each of which can be ended."""
    monkeypatch.setattr(pulse, "_watched", [])
    monkeypatch.setattr(hosts, "_own", hosts._Own())
    stops = {name: threading.Event() for name in vitals.THREADS}
    for name, stop in stops.items():
        pulse.watched_thread(name, stop.wait)
    pulse.record()
    yield stops
    for stop in stops.values():
        stop.set()


def failing(client):
    answer = client.get("/healthz")
    parts = [name for name, ok in answer.json().items() if not ok]
    assert answer.status_code == (503 if parts else 200)
    return parts


def test_healthz_fails_when_a_worker_dies_and_the_status_names_it(client, api, stops):
    assert failing(client) == []

    stops["studio"].set()
    eventually(lambda: pulse.record() or failing(client) == ["workers"])

    status = api.get("/api/status").json()
    assert (status["status"], status["queues"]["studio"]["workers"]) == ("failing", 0)
    assert "studio" in status["problems"][0]


def test_healthz_fails_when_the_server_falls_silent_or_the_disk_is_full(client, stops, monkeypatch):
    Host.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    monkeypatch.setattr(vitals, "FULL_BELOW_BYTES", vitals.free_bytes() * 2)

    assert {*failing(client)} - {"sandbox"} == {"disk", "workers"}  # A team asks its hosts' rows.


@pytest.mark.once
def test_a_damaged_database_fails_healthz_and_the_metrics_say_so(client, api, stops):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("ALTER TABLE evidence_event RENAME TO lost")
        parts, metrics = failing(client), api.get("/metrics").text
        transaction.set_rollback(True)

    assert parts == ["database"]
    assert 'forge_up{part="database"} 0.0' in metrics


def test_runs_that_keep_failing_are_a_warning_until_one_succeeds(world, api, stops):
    world.model.script["planner"] = [lambda call: call.refuse(401)] * 3
    warned = []
    for _ in range(4):
        world.ask()
        warned.append("runs all failed" in str(api.get("/api/status").json()["problems"]))

    assert warned == [False, False, True, False]


def test_a_schedule_whose_last_work_failed_is_a_warning(world, lab, api, stops):
    world.model.script["planner"] = [lambda call: call.refuse(401)]
    world.ask()
    missed, reproduced = (lab.run(f"print('accuracy: {value}')") for value in (0.1, 0.8))
    later = timezone.now() + timedelta(days=1)
    for name, works in {
        "No money": [{"run": world.run}],
        "Missed": [{"mission": missed}],
        "Recovered": [{"mission": lab.run("oops")}, {"mission": reproduced}],
    }.items():
        schedule = Schedule.objects.create(question=name, next_at=later, created_by=owner())
        for work in works:
            schedule.firings.create(due_at=timezone.now(), **work)

    status = api.get("/api/status").json()

    assert {each["title"] for each in status["schedules"]["failing"]} == {"No money", "Missed"}
    assert status["status"] == "warning"
    assert "did not reproduce: Missed" in str(status["problems"])
    assert "forge_schedules_failing 2.0" in api.get("/metrics").text


def test_the_status_needs_a_sign_in_or_a_token(client, transactional_db):
    codes = [client.get(path).status_code for path in ("/status/", "/api/status", "/metrics")]

    assert codes == [302, 401, 401]


def test_the_page_says_what_is_not_known_in_either_language(desk, stops):
    english = desk.get("/status/").text
    chinese = desk.get("/status/", headers={"Accept-Language": "zh-hans"}).text

    assert "Not watched" in english
    assert "0%" not in english, "no run has ended, so there is no rate"
    assert "未监控" in chinese


def doctor(**options):
    done = forge("doctor", "--json", **options)
    assert SECRET not in done.stdout + done.stderr
    return done.returncode, {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def test_the_doctor_tries_each_part_of_a_sound_installation(world, bot):
    world.model.serve("/v1/models", {"data": []})

    status, checks = doctor(**world.environment() | bot.environment())

    del checks["disk"]  # This machine's may be short of room.
    assert (status, checks.pop("queue", {"state": "ok"})["state"]) == (0, "ok")
    assert {name: check["state"] for name, check in checks.items()} == dict.fromkeys(
        ["sandbox", "database", "keys", "openai", "search", "telegram"], "ok"
    )


def test_the_doctor_judges_the_bot_by_whether_it_can_be_polled(bot):
    del bot.routes[f"/bot{TOKEN}/getMe"]
    states = [doctor(**bot.environment())[1]["telegram"]["state"]]
    Bot.objects.create(pk="4242", error="Telegram answered 409.")
    states.append(doctor(**bot.environment())[1]["telegram"]["state"])
    del bot.routes[f"/bot{TOKEN}/getUpdates"]
    states.append(doctor(**bot.environment())[1]["telegram"]["state"])

    assert states == ["ok", "warning", "failing"]


@pytest.mark.once
def test_the_doctor_gives_a_fix_for_each_fault_even_without_a_database(world, tmp_path):
    (tmp_path / "forge.sqlite3").write_text("not a database" * 100)
    world.model.serve("/v1/models", "", status=401)
    world.web.serve("/search", "", status=403)
    no_docker = {"FORGE_SANDBOX": "docker", "DOCKER_HOST": f"unix://{tmp_path}/none"}

    status, checks = doctor(home=tmp_path, **world.environment() | no_docker)

    fixes = {name: check["fix"] for name, check in checks.items() if check["state"] == "failing"}
    assert status == 3
    assert "bubblewrap" in fixes["sandbox"]
    assert "backup" in fixes["database"]
    assert "OPENAI_API_KEY" in fixes["openai"]
    assert "json" in fixes["search"]


def test_every_string_of_these_pages_has_its_chinese(settings):
    root = settings.BASE_DIR
    pages = [*root.glob("templates/studio/schedules/*"), *root.glob("templates/forge_site/status*")]
    code = [*root.glob("studio/schedules/*.py"), *root.glob("forge_site/status/*.py")]
    sources = [*(templatize(page.read_text()) for page in pages), *(f.read_text() for f in code)]
    marked = {ast.literal_eval(text) for source in sources for text in _CALL.findall(source)}

    chinese = gettext.translation("django", root / "forge_site/status/translations", ["zh_Hans"])
    assert len(marked) > 50
    assert [text for text in marked if chinese.gettext(text) == text] == []

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.utils import timezone

from missions.cli.driving import drive
from studio import runs
from studio.engine.worker import work
from studio.models import Run
from studio.schedules import changes, firing, times
from studio.schedules.models import Schedule
from tests.away.bot_api import deliver_all
from tests.studio.servers import article
from tests.studio.world import HARVEST, QUESTION

TIMES = {"cron": "*/5 * * * *", "time_zone": "UTC"}
ASKING = {"question": QUESTION, "level": "quick", **TIMES}


@pytest.fixture
def schedule(desk):
    desk.post("/studio/schedules/new/question/", ASKING)
    return Schedule.objects.get()


def come_due(minutes_ago=0):
    Schedule.objects.update(next_at=timezone.now() - timedelta(minutes=minutes_ago))


def test_times_follow_the_zone_through_both_clock_changes():
    def after(*moment):
        return times.next_after(datetime(*moment, tzinfo=UTC), "30 2 * * *", "Europe/Paris")

    assert after(2027, 3, 27, 12) == datetime(2027, 3, 28, 1, 0, tzinfo=UTC), "02:30 is skipped"
    assert after(2027, 10, 30, 12) == datetime(2027, 10, 31, 0, 30, tzinfo=UTC)
    assert after(2027, 10, 31, 1, 10) == datetime(2027, 11, 1, 1, 30, tzinfo=UTC), "not twice"


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "61 * * * *"}, "Bad minute"),
        ({"cron": "0 0 31 2 *"}, "Bad day-of-month"),
        ({"time_zone": "../etc/passwd"}, "no such time zone"),
    ],
)
def test_bad_times_are_refused_with_the_reason_and_the_question_is_kept(desk, typed, reason):
    page = desk.post("/studio/schedules/new/question/", ASKING | typed)

    assert (page.status_code, Schedule.objects.count()) == (422, 0)
    assert reason in page.text
    assert QUESTION in page.text


def test_a_schedule_is_edited_paused_resumed_and_deleted_from_its_page(world, desk, schedule):
    page = schedule.get_absolute_url()
    desk.post(f"{page}pause")
    typed = {"question": "<b>Why?</b>", "cron": " @Daily", "time_zone": "america/new york"}
    desk.post(f"{page}edit/", ASKING | typed)
    assert Schedule.objects.values_list("cron", "time_zone", "next_at").get() == (
        ("0 0 * * *", "America/New_York", None)
    )
    assert "&lt;b&gt;Why?" in desk.get("/studio/schedules/").text

    desk.post(f"{page}resume")
    assert Schedule.objects.get().next_at > timezone.now()
    desk.post(f"{page}run")
    assert "has not ended" in desk.post(f"{page}run", follow=True).text
    desk.post(f"{page}delete")
    assert (Schedule.objects.count(), Run.objects.count()) == (0, 1)


def test_ticks_at_once_fire_once_and_a_run_is_never_overlapped(world, bot, api, schedule):
    def tick(_):
        firing.fire_due()
        connection.close()

    come_due(minutes_ago=600)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(tick, range(4)))
    come_due(minutes_ago=6)
    firing.fire_due()
    firing.fire_due()
    deliver_all()

    assert "A schedule is overdue" in " ".join(api.get("/api/status").json()["problems"])
    assert ["overdue" in text for text in bot.texts()] == [True]
    runs.cancel(Run.objects.get().id)
    firing.fire_due()
    firing.fire_due()
    assert Run.objects.count() == 2


def test_a_schedule_that_cannot_start_says_so_once_and_goes_on(bot, api, desk, schedule):
    for _ in range(2):
        come_due()
        firing.fire_due()
    deliver_all()

    (told,) = bot.texts()
    assert "No model is set up" in told
    assert "No model is set up" in desk.get("/studio/schedules/").text
    assert len(api.get("/api/status").json()["schedules"]["not_starting"]) == 1
    assert (schedule.firings.count(), firing.overdue().count()) == (2, 0)


def test_a_question_shows_which_sentences_and_sources_changed(world, desk, schedule):
    def fire():
        firing.fire(schedule.pk)
        work(runs.claim(schedule.firings.first().run_id))
        return changes.since_the_one_before(schedule.firings.first())

    assert fire() is None
    assert fire() == []
    news = world.web.serve("/news", article("News", "Farms harvested 40 million tonnes in 2024."))
    world.finds(world.pages[0], news)
    fire()

    page = desk.get(schedule.get_absolute_url()).text
    for expected in ("Sources +1 −1", f"+ {news}", f"− {HARVEST}", "Nothing changed."):
        assert expected in page


def test_a_mission_is_run_again_and_shows_the_number_that_moved(lab, desk):
    mission = lab.run("import time; print('accuracy:', time.time_ns())")
    assert str(mission.pk) in desk.get("/studio/schedules/new/mission/").text
    desk.post("/studio/schedules/new/mission/", {"mission": mission.pk, **TIMES})
    come_due()
    firing.fire_due()
    drive(Schedule.objects.get().firings.get().mission_id)

    again = Schedule.objects.get().firings.get().mission
    page = desk.get("/studio/schedules/").text
    assert again.spec_sha256 == mission.spec_sha256
    assert 'data-state="NOT_REPRODUCED"' in page
    assert f"accuracy {mission.claims[0]['value']} → {again.claims[0]['value']}" in page

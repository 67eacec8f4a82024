"""Two hosts with workers and a web host, which share no folder."""

import json
import signal
from types import SimpleNamespace

import httpx2
import pytest
from websockets.sync.client import connect

from tests.away.bot_api import BotApi
from tests.missions.lab import eventually
from tests.studio.world import GROWTH, QUESTION, World
from tests.team.cluster import Cluster, Host
from tests.team.test_faults import check_bundle
from tests.team.witness import finished_experiments

pytestmark = pytest.mark.timeout(420)
DUE_SCHEDULE = f"""
from django.utils import timezone
from evidence.owner import owner
from studio.schedules.models import Schedule
asked = dict(question={QUESTION!r}, level="quick", cron="0 8 1 1 *", time_zone="UTC")
Schedule.objects.create(next_at=timezone.now(), created_by=owner(), **asked)
"""


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    patience = {"FORGE_HOST_LOST_SECONDS": "10"}
    with World(SimpleNamespace(STUDIO_KEYS_AND_URLS={})) as world, BotApi() as bot:
        env = world.environment() | bot.environment() | patience
        with Cluster(tmp_path_factory.mktemp("team"), team=True, **env) as cluster:
            cluster.world, cluster.bot = world, bot
            cluster.hosts = [Host(cluster, name).start_broker() for name in "ab"]
            for host in cluster.hosts:
                host.worker = host.start_worker(FORGE_DRAIN_SECONDS="1")
            yield cluster


@pytest.fixture
def cluster(team):
    for host in team.hosts:
        host.worker.revive()
    for host in team.hosts:
        host.worker.ready()
    return team


def signed_in(cluster):
    link = cluster.front.forge("login-link").stdout.strip()
    browser = cluster.enter_context(httpx2.Client(base_url=cluster.url, trust_env=False))
    browser.get(link)
    browser.post(link, data={"csrfmiddlewaretoken": browser.cookies["forge_csrf"]})
    return browser


def running_on(cluster, mission_id):
    eventually(lambda: cluster.events(mission_id, "run.output"))
    task = cluster.get(f"/v1/missions/{mission_id}")["tasks"][0]["task_id"].replace("-", "")
    return next(h for h in cluster.hosts if any(task in saved["key"] for saved in h.results()))


def end_experiments(cluster):
    """Those that wait for it (see EXPERIMENT) then print their result."""
    for process in cluster.sandboxes():
        if process.name().startswith("python"):
            process.send_signal(signal.SIGUSR1)


def test_both_hosts_take_missions_and_sign_with_one_key_and_the_desk_shows_them(cluster):
    # Each host has room for only one, so neither can do it all.
    whole = {"resources": {"cpus": 1, "memory_mb": 1 << 24}}
    with finished_experiments(cluster.hosts) as finished:
        first, second = (cluster.submit(4, 200, whole) for _ in range(2))
        assert {running_on(cluster, first), running_on(cluster, second)} == {*cluster.hosts}
        browser = signed_in(cluster)
        eventually(lambda: all(m in browser.get("/admin/sandboxes/").text for m in (first, second)))
        cookie = {"Cookie": f"forge_session={browser.cookies['forge_session']}"}
        address = f"ws{cluster.url.removeprefix('http')}/ws/logs/{first}"
        with connect(address, origin=cluster.url, additional_headers=cookie, proxy=None) as socket:
            socket.recv(60)
            end_experiments(cluster)
            eventually(lambda: "COMPLETED" in socket.recv(60))
        for mission_id in (first, second):
            check_bundle(cluster, cluster.settled(mission_id), finished)

    desk = browser.get("/admin/sandboxes/").text
    assert all((host.home / "host-name").read_text() in desk for host in cluster.hosts)
    assert not any((host.home / "store").exists() for host in (cluster.front, *cluster.hosts))
    lines = "".join(host.worker.log.read_text() for host in cluster.hosts).splitlines()
    logged = [json.loads(line) for line in lines if line.startswith("{")]
    assert [line["message"] for line in logged if line.get("mission_id") == first][-1] == "VERIFIED"


def test_a_host_that_stays_away_is_replaced_and_stops_its_sandbox_when_it_returns(cluster):
    mission_id = cluster.submit(4, 200)
    host = running_on(cluster, mission_id)
    (experiment,) = (p.pid for p in cluster.sandboxes() if p.name().startswith("python"))

    host.worker.send(signal.SIGTERM)
    assert host.worker.running.wait(60) == 0
    assert experiment in [process.pid for process in cluster.sandboxes()]
    eventually(lambda: any(any(other.results()) for other in cluster.hosts if other is not host))
    host.worker.start()
    eventually(lambda: experiment not in [process.pid for process in cluster.sandboxes()])
    eventually(lambda: len(cluster.events(mission_id, "run.output")) > 1)
    end_experiments(cluster)

    assert cluster.settled(mission_id)["verdict"] == "VERIFIED"
    assert len(cluster.events(mission_id, "run.ended")) == 1


def test_a_chats_question_and_a_schedule_are_each_served_once(cluster):
    bot = cluster.bot
    cluster.redis.refuse_writes()  # after which each worker must find its own queue again
    cluster.front.forge("shell", "-c", DUE_SCHEDULE)
    bot.write(f"/forge quick {QUESTION}")

    eventually(lambda: sum(GROWTH in text for text in bot.texts()) >= 2, 120)
    eventually(lambda: not cluster.get("/api/status")["deliveries"]["pending"])

    assert len(cluster.world.model.asked("planner")) == 2
    assert [sum(sign in text for text in bot.texts()) for sign in ("Started", GROWTH)] == [1, 2]
    assert [host.worker.running.poll() for host in cluster.hosts] == [None, None]


def test_a_host_with_another_key_or_store_is_turned_away(cluster):
    stranger = Host(cluster, "stranger")
    keyless = stranger.forge("token", check=False, FORGE_SIGNING_KEY_FILE="")
    storeless = stranger.forge("token", check=False, FORGE_STORE="")
    (stranger.home / "signing-key.pem").unlink()
    stranger.forge("key", DATABASE_URL="", FORGE_SIGNING_KEY_FILE="")
    rekeyed = stranger.forge("token", check=False, FORGE_SIGNING_KEY_FILE="")

    assert [done.returncode for done in (keyless, storeless, rekeyed)] == [3, 3, 3]
    assert "lacks the installation's signing key" in keyless.stderr
    assert "the same FORGE_STORE" in storeless.stderr
    assert "signing key is not the installation's" in rekeyed.stderr

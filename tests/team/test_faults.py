"""Missions and Studio runs under a seeded hail of faults.

FAULTS=full runs 200 missions and 50 runs. FAULT_SEED changes the work and the order of the faults.
"""

import hashlib
import io
import json
import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest

from evidence.bundle.signing import trusted_keys
from evidence.bundle.verification import verify
from tests.missions.lab import FORGE, eventually
from tests.studio.world import GROWTH, QUESTION, World
from tests.team import faults, services
from tests.team.cluster import Cluster, Host, kill_child_broker
from tests.team.witness import finished_experiments

FULL = os.environ.get("FAULTS") == "full"
MISSIONS, RUNS, ROUNDS = (200, 50, 6) if FULL else (18, 5, 1)
SEED = int(os.environ.get("FAULT_SEED", "1"))
OUTCOMES = {4: "VERIFIED", 3: "NOT_REPRODUCED", "crash": "INCONCLUSIVE"}


def embedded(cluster, disk):
    servers = [cluster.web]
    if FULL:  # A second server on the same folder takes over from a paused one.
        servers.append(
            cluster.front.start("second", FORGE, "serve", "--port", services.free_port())
        )
    return (
        [cluster.front],
        servers,
        [
            *(partial(faults.kill, server) for server in servers),
            partial(faults.pause, cluster.web),
            partial(kill_child_broker, cluster.front),
            partial(faults.fill, disk),
        ],
    )


def team(cluster, disk):
    hosts = [Host(cluster, "a", disk).start_broker(), Host(cluster, "b").start_broker()]
    workers = [host.start_worker() for host in hosts]
    workers += [hosts[1].start_worker("second")] if FULL else []
    return (
        hosts,
        [*(worker.ready() for worker in workers), *(host.broker for host in hosts)],
        [
            *(
                partial(faults.kill, process)
                for process in (cluster.web, *workers[: 3 if FULL else 1])
            ),
            *(partial(faults.kill, host.broker) for host in hosts),
            partial(faults.pause, workers[1]),
            cluster.redis.flush,
            *[cluster.redis.restart, cluster.redis.refuse_writes, cluster.s3.restart] * FULL,
            cluster.postgres.restart,
            partial(faults.fill, disk),
        ],
    )


@pytest.mark.timeout(3600 if FULL else 420)
@pytest.mark.parametrize("profile", [embedded, team])
def test_nothing_is_lost_or_done_twice(profile, tmp_path):
    chance = random.Random(SEED)
    with (
        World(SimpleNamespace(STUDIO_KEYS_AND_URLS={})) as world,
        faults.small_disk(tmp_path / "disk", 1500) as disk,
        Cluster(
            tmp_path,
            team=profile is team,
            front_folder=None if profile is team else disk,
            **world.environment() | {"FORGE_LEASE_SECONDS": str(faults.LEASE_SECONDS)},
        ) as cluster,
    ):
        world.model.latency = 0.3
        hosts, processes, troubles = profile(cluster, disk)
        cluster.enter_context(faults.supervised({cluster.web, *processes}))
        hail = [one for _ in range(ROUNDS) for one in chance.sample(troubles, len(troubles))]
        work = [
            partial(submit, cluster, chance.choice([4, 4, 4, 3, "crash"]), chance.random())
            for _ in range(MISSIONS)
        ] + [partial(ask, cluster)] * RUNS
        chance.shuffle(work)

        with finished_experiments(hosts) as finished, ThreadPoolExecutor(8) as clients:
            accepted = []
            for turn, trouble in enumerate(hail):
                batch = [clients.submit(one) for one in work[turn :: len(hail)]]
                accepted += batch
                batch[0].result()  # so that the fault finds work under way
                time.sleep(chance.uniform(0, 0.8))
                trouble()
            asked = dict(future.result() for future in accepted)
            missions = [cluster.settled(id_, 900) for id_, kind in asked.items() if kind]
            runs = [answer(cluster, id_) for id_, kind in asked.items() if not kind]

        assert [m["verdict"] for m in missions] == [asked[m["mission_id"]] for m in missions]
        assert [m["message"] for m in missions if m["failure_code"] == "FORGE_FAULT"] == []
        assert cluster.get("/v1/missions")["count"] == len(missions) == MISSIONS
        assert [(run["status"], GROWTH in run["answer"]) for run in runs] == [
            ("SUCCEEDED", True)
        ] * RUNS
        assert len(finished) >= MISSIONS / 2, "the witness saw too little to be believed"
        for mission in missions:
            check_bundle(cluster, mission, finished)
        assert {key: logs for key, logs in finished.items() if len(logs) > 1} == {}
        assert sealed_bundles(cluster) == {mission["bundle_sha256"] for mission in missions}
        cluster.front.forge("fsck")
        eventually(lambda: not cluster.sandboxes() and not any(h.leftovers() for h in hosts))
        attempts = [a for mission in missions for a in mission["tasks"][0]["attempts"]]
        print(len(hail), "faults;", Counter((a["status"], a["lease_epoch"]) for a in attempts))


def submit(cluster, fifths, luck):
    repeats = {"repeats": {"count": 2}} if luck < 0.2 else {}
    return cluster.submit(fifths, round(luck, 2), **repeats), OUTCOMES[fifths]


def ask(cluster):
    body = {"question": QUESTION, "level": "verified"}
    return cluster.call("POST", "/api/research", body).json()["run_id"], None


def answer(cluster, run_id):
    def look():
        run = cluster.get(f"/api/research/{run_id}?wait=5")
        return run["status"] not in ("QUEUED", "RUNNING") and run

    return eventually(look, 900)


def check_bundle(cluster, mission, finished):
    content = cluster.call("GET", f"/v1/missions/{mission['mission_id']}/bundle").content
    checked = verify(io.BytesIO(content), trusted_keys(cluster.front.home, []))
    assert hashlib.sha256(content).hexdigest() == mission["bundle_sha256"]
    assert (checked.trusted, checked.contents.result.verdict) == (True, mission["verdict"])
    verdicts = [e for e in cluster.events(mission["mission_id"], "mission.status") if e["verdict"]]
    assert len(verdicts) == 1
    task = mission["tasks"][0]["task_id"].replace("-", "")
    for repeat, run in enumerate(checked.contents.record.runs, 1):
        finished[task, repeat].add(run.run.stdout.sha256)


def sealed_bundles(cluster):
    """Every zip in the store, whether a row names it or not."""
    listing = (
        "import json; from evidence import audit, store;"
        "names = [blob.sha256 for blob in audit.stored()];"
        "print(json.dumps([n for n in names if store.open_seekable(n).read(2) == b'PK']))"
    )
    return set(json.loads(cluster.front.forge("shell", "-v0", "-c", listing).stdout))

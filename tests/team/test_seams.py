"""One mission, whose worker is killed with SIGKILL at each seam in turn."""

import hashlib
import json
import signal
import sys

import pytest
import redis

from evidence.patches.applying import unified
from tests.missions.lab import eventually
from tests.team.cluster import EXPERIMENT, Cluster, Host
from tests.team.test_faults import check_bundle, sealed_bundles
from tests.team.witness import finished_experiments

MENDED = EXPERIMENT.replace("import missing", "sys.argv[1] = len('four')")


@pytest.mark.timeout(420)
def test_a_kill_at_each_seam_loses_nothing_and_repeats_nothing(tmp_path):
    def die_after(function):
        worker = host.start("worker", sys.executable, "-m", "tests.team.dying", function, "worker")
        assert worker.running.wait(180) == -signal.SIGKILL, worker.log.read_text()
        return cluster.get(address)

    with Cluster(tmp_path, team=True) as cluster:
        host = Host(cluster, "a").start_broker()
        finished = cluster.enter_context(finished_experiments([host]))
        budget = cluster.frozen["change_budget"] | {"allowed_paths": ["main.py"], "max_files": 1}
        budget |= {"max_changed_lines": 9, "max_candidate_commits": 1, "max_candidate_runs": 1}
        mission_id = cluster.submit("crash", mode="repair", change_budget=budget)
        address = f"/v1/missions/{mission_id}"

        assert die_after("missions.ledger.plan_runs")["status"] == "RUNNING"
        assert not any(host.results()), "after the ledger's row, and before the sandbox"

        die_after("broker.client.Broker.result")
        assert eventually(lambda: finished), "after the sandbox ended"

        die_after("evidence.store.put_chunks")
        assert cluster.events(mission_id, "run.ended") == [], "after a blob, and before its row"

        assert die_after("missions.repair.rounds.open_round")["status"] == "WAITING_APPROVAL"
        diff = unified("main.py", "main.py", EXPERIMENT, MENDED)
        approval = cluster.call("POST", f"{address}/patch", {"diff": diff}).json()
        decision = {"approved": True, "decided_by": "owner"}
        cluster.call("POST", f"/v1/approvals/{approval['approval_id']}/decide", decision)

        die_after("missions.repair.candidates.commit")
        assert len(finished) == 1, "after the candidate commit, and before its run"

        assert die_after("missions.sealing._seal")["bundle_sha256"] is None

        # The verdict is committed, and the queue has not been told.
        mission = die_after("missions.sealing.conclude")
        assert mission["verdict"] == "VERIFIED_WITH_PATCH"
        assert redeliver(cluster.redis.url) > 0
        host.start_worker().ready()
        eventually(lambda: not host.leftovers() and not queued(cluster.redis.url))

        assert cluster.get(address) == mission
        assert mission["approvals"][0]["action_hash"] == hashlib.sha256(diff.encode()).hexdigest()
        assert len(cluster.events(mission_id, "run.ended")) == 2
        check_bundle(cluster, mission, finished)
        assert [len(logs) for logs in finished.values()] == [1, 1]
        assert sealed_bundles(cluster) == {mission["bundle_sha256"]}
        cluster.front.forge("fsck")


def redeliver(url):
    """As Celery does with unacknowledged messages, an hour later."""
    with redis.Redis.from_url(url) as client:
        unacknowledged = [json.loads(entry) for entry in client.hvals("forge:unacked")]
        for message, _exchange, queue in unacknowledged:
            client.lpush(f"forge:{queue}", json.dumps(message))
        return sum("run_attempt" in message["headers"]["task"] for message, *_ in unacknowledged)


def queued(url):
    with redis.Redis.from_url(url) as client:
        return client.keys("forge:baseline*") + client.keys("forge:repair*")

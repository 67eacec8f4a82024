import os

import pytest

from evidence import store
from forge_site.upkeep import orphans
from missions import jobs, ledger, lifecycle, sandbox
from missions.models import Attempt, Mission, Operation
from tests.missions.lab import eventually
from tests.upkeep.conftest import command, path_of

RIGHT = "print('accuracy: 0.8')"


def held():
    return {job["key"] for job in sandbox.broker().status()["jobs"]}


@pytest.mark.once
def test_only_jobs_that_nobody_waits_for_are_stopped(lab):
    attempt = lab.submit(lab.draft("import time; time.sleep(600)"))
    mission, broker = attempt.task.mission, sandbox.broker()
    [operation] = ledger.plan_runs(attempt, lifecycle.claim(attempt), 1)
    keys = {operation.key, "trial-alive", "trial-killed", "of-no-row"}
    with broker.attending("trial-alive"):
        with broker.attending("trial-killed"):
            for key in keys:
                job = jobs.job_for(key, mission.spec, mission.spec.commands[0], mission.source)
                broker.start(job, store.open_blob)
        eventually(lambda: "trial-killed" in orphans.stop_unwanted_jobs(dry_run=True))
        assert keys <= held()
        orphans.reap()
        assert held() & keys == {operation.key, "trial-alive"}

    Mission.objects.update(status="CANCELLED")
    eventually(lambda: "trial-alive" in orphans.stop_unwanted_jobs(dry_run=True))
    assert command("reconcile")[1]["stopped_jobs"] == sorted([operation.key, "trial-alive"])
    assert not held()
    assert not Operation.objects.get().held_by_broker


def test_a_mission_is_given_its_next_step_and_its_lost_bundle(lab):
    draft = lab.draft(RIGHT)
    attempt, cancelled, queued = (lab.submit(draft) for _ in range(3))
    Attempt.objects.exclude(pk=queued.pk).update(status="RETRYABLE")
    Mission.objects.filter(tasks=cancelled.task).update(status="CANCELLING")
    stalled = [str(each.task.mission_id) for each in (attempt, cancelled)]
    assert command("reconcile", "--dry-run")[1]["resumed_missions"] == stalled
    assert command("reconcile")[1]["resumed_missions"] == stalled
    assert Mission.objects.get(tasks=cancelled.task).status == "CANCELLED"
    Attempt.objects.update(due_at=attempt.created_at)
    mission = lab.finish(attempt)
    assert mission.verdict == "VERIFIED"

    sealed, run = store.read_bytes(mission.bundle_sha256), Operation.objects.get(repeat=1)
    Operation.objects.filter(pk=run.pk).update(held_by_broker=True, broker="a-lost-host")
    os.remove(path_of(mission.bundle_sha256))
    assert command("reconcile", "--dry-run")[1]["resealed_missions"] == [str(mission.pk)]
    assert not store.exists(mission.bundle_sha256)
    status, found = command("reconcile")
    assert (status, found["released_operations"]) == (0, [run.pk])
    assert store.read_bytes(mission.bundle_sha256) == sealed
    assert not any(command("reconcile")[1].values())

    os.remove(path_of(mission.bundle_sha256))
    Mission.objects.update(title="Not what was sealed")
    status, found = command("reconcile")
    assert (status, store.exists(mission.bundle_sha256)) == (4, False)
    assert "other bytes" in found["lost_bundles"][str(mission.pk)]
    os.remove(path_of(log := run.result["run"]["stdout"]["sha256"]))
    assert command("reconcile")[1]["missing_files"] == {log: "operation"}

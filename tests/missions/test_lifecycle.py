import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from evidence import events, store
from evidence.errors import Conflict
from evidence.leases import LeaseLost
from missions import ledger, lifecycle, sandbox, sweep, worker
from missions.models import Attempt, Mission, Operation, WorkStatus
from tests.evidence.test_store_and_log import path_of
from tests.missions.lab import eventually, processes_with

PRINT = "print('accuracy:', 4 / 5)"
STAMPED = f"import os, sys; {PRINT}; print(os.urandom(8).hex(), file=sys.stderr)"


class Crash(BaseException):
    """Stands for the process dying: nothing in Forge catches it."""


def expire(attempt):
    Attempt.objects.filter(pk=attempt.pk).update(
        lease_expires_at=timezone.now() - timedelta(seconds=1)
    )


def in_thread(attempt):
    def work():
        worker.run_attempt(attempt.pk)
        connection.close()

    thread = threading.Thread(target=work)
    thread.start()
    return thread


def kinds(mission):
    return [event.kind for event in events.after(mission.pk)]


def test_a_replaced_worker_cannot_finish_the_attempt(lab):
    attempt = lab.submit(lab.draft(PRINT))
    stale = lifecycle.claim(attempt)
    assert lifecycle.claim(attempt) is None
    expire(attempt)
    current = lifecycle.claim(attempt)

    with pytest.raises(LeaseLost):
        lifecycle.finish(attempt, stale, WorkStatus.SUCCEEDED, "")

    attempt.refresh_from_db()
    assert (attempt.status, attempt.lease_epoch) == ("RUNNING", current.epoch)


def test_a_doubled_message_changes_nothing(lab):
    attempt = lab.submit(lab.draft(PRINT))
    for thread in [in_thread(attempt) for _ in range(3)]:
        thread.join()
    worker.run_attempt(attempt.pk)
    mission = Mission.objects.get()
    assert mission.verdict == "VERIFIED"
    assert kinds(mission).count("run.ended") == 1
    statuses = [e.data["status"] for e in events.after(mission.pk) if e.kind == "mission.status"]
    assert statuses == ["READY", "RUNNING", "VERIFYING", "COMPLETED"]


def test_the_sweep_queues_what_a_lost_message_or_a_dead_worker_left(lab, monkeypatch):
    lost, fresh, held, dead = (lab.submit(lab.draft(PRINT)) for _ in range(4))
    Attempt.objects.filter(pk=lost.pk).update(due_at=timezone.now())
    lifecycle.claim(held)
    lifecycle.claim(dead)
    expire(dead)
    rung = []
    monkeypatch.setattr(lifecycle, "ring_queue", lambda attempt_id, queue: rung.append(attempt_id))
    sweep.sweep()
    assert rung == [lost.pk, dead.pk]
    assert fresh.pk not in rung


def test_a_lease_is_renewed_for_as_long_as_the_run_takes(lab, settings):
    settings.FORGE_LEASE_SECONDS = 1.5
    attempt = lab.submit(lab.draft(f"import time; time.sleep(3); {PRINT}"))
    thread = in_thread(attempt)
    eventually(lambda: Attempt.objects.get().lease_epoch)
    assert lab.finish(attempt).verdict == "VERIFIED"
    thread.join()
    assert Attempt.objects.get().lease_epoch == 1


@pytest.mark.parametrize(
    "seam",
    [
        "missions.execution.Execution._record",
        "missions.sealing._seal",
        "missions.lifecycle.finish",
        "missions.ledger.release_jobs",
    ],
)
def test_a_finished_experiment_is_picked_up_after_a_crash_and_not_run_again(lab, monkeypatch, seam):
    def crash(*_, **__):
        raise Crash

    attempt = lab.submit(lab.draft(STAMPED))
    with monkeypatch.context() as patch:
        patch.setattr(seam, crash)
        with pytest.raises(Crash):
            worker.run_attempt(attempt.pk)
    first = sandbox.broker().result(ledger.sandbox_runs(attempt.task).get().key)
    expire(attempt)

    mission = lab.finish(attempt)
    sweep.sweep()

    (run,) = ledger.recorded_runs(attempt.task)
    assert mission.verdict == "VERIFIED"
    assert run.run.stderr.sha256 == first["run"]["stderr"]["sha256"]
    assert Operation.objects.get(kind="SEAL").blobs[0] == mission.bundle_sha256
    assert sandbox.broker().status()["jobs"] == []


def test_runs_that_the_broker_lost_are_one_fault_and_cost_no_working_time(lab):
    slow = f"import time; print('begun'); time.sleep(2); {PRINT}"
    attempt = lab.submit(lab.draft(slow, repeats={"count": 2}))
    thread = in_thread(attempt)
    eventually(lambda: "run.output" in kinds(attempt.task.mission))
    sandbox.broker().stop()
    thread.join()
    assert Mission.objects.get().working_seconds == 0
    assert not Operation.objects.filter(state="STARTED").exists(), "so any host may take it"
    assert lab.finish(attempt).verdict == "VERIFIED"
    assert [a.status for a in attempt.task.attempts.all()] == ["RETRYABLE", "SUCCEEDED"]


def test_our_own_lasting_fault_ends_the_mission_and_says_whose_it_is(lab, monkeypatch):
    monkeypatch.setattr(worker, "MAX_FAULTS", 2)
    attempt = lab.submit(lab.draft(PRINT + " # never run"))
    path_of(attempt.task.mission.source.pack_sha256).write_bytes(b"rot")
    mission = lab.finish(attempt)
    assert (mission.verdict, mission.failure_code, mission.fault) == (
        "INCONCLUSIVE",
        "FORGE_FAULT",
        "forge",
    )
    assert "forge fsck" in attempt.task.attempts.first().detail
    assert store.exists(mission.bundle_sha256)


def test_cancelling_a_queued_mission_ends_it_at_once(lab):
    attempt = lab.submit(lab.draft(PRINT))
    lifecycle.cancel(attempt.task.mission)
    worker.run_attempt(attempt.pk)
    mission = Mission.objects.get()
    assert (mission.status, mission.verdict, mission.bundle_sha256) == ("CANCELLED", "", "")
    assert not Operation.objects.exists()
    with pytest.raises(Conflict):
        lifecycle.cancel(mission)


def test_cancelling_a_running_mission_stops_its_sandbox(lab):
    attempt = lab.submit(
        lab.draft(execution={"run_argv": ["sleep", "286.1"]}, repeats={"count": 5})
    )
    thread = in_thread(attempt)
    eventually(lambda: processes_with("286.1"))
    lifecycle.cancel(attempt.task.mission)
    eventually(lambda: Mission.objects.get().status == "CANCELLED")
    assert processes_with("286.1") == []
    thread.join()
    assert Attempt.objects.get().status == "CANCELLED"
    assert not Operation.objects.filter(held_by_broker=True).exists()

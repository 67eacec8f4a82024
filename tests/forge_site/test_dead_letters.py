import json
from datetime import timedelta

import pytest
from django.utils import timezone

from evidence import events, leases
from evidence.models import DeadLetter
from evidence.owner import owner
from missions import execution, lifecycle, worker
from missions.cli.driving import drive
from missions.models import Attempt, Mission
from studio import runs
from studio.deliveries.models import Delivery
from studio.models import Run
from studio.teams.levels import team_for
from studio.tools.reader import Snapshot
from tests.missions.lab import forge
from tests.studio.conftest import world  # noqa: F401

PRINT = "print('accuracy:', 4 / 5)"


@pytest.fixture(autouse=True)
def _no_queue(monkeypatch):
    monkeypatch.setattr(lifecycle, "ring_queue", lambda *_: None)
    monkeypatch.setattr(runs, "enqueue", lambda _: None)


def work_as_a_queue_would():
    waits = []
    while attempt := Attempt.objects.filter(status="PENDING").first():
        waits.append(round((attempt.due_at - attempt.created_at).total_seconds(), 1))
        Attempt.objects.filter(pk=attempt.pk).update(due_at=timezone.now())
        worker.run_attempt(attempt.pk, ring=True)
    return waits[1:]


@pytest.mark.parametrize(
    ("fault", "waits"),
    [
        (ZeroDivisionError("a bug"), [0.5, 1, 2, 4]),
        (OSError("No space left"), [2**n / 2 for n in range(10)] + [300] * 6),
    ],
)
def test_our_faults_back_off_to_a_dead_letter_which_can_be_queued_again(
    lab, client, monkeypatch, fault, waits
):
    def fail(_):
        raise fault

    dead = lab.submit(lab.draft(PRINT)).task.mission
    with monkeypatch.context() as broken:
        broken.setattr(execution.Execution, "run", fail)
        assert work_as_a_queue_would() == pytest.approx(waits, abs=0.2)
    client.force_login(owner())
    assert str(fault) in client.get("/status/").text

    answers = [client.post(f"/status/dead-letters/{dead.pk}/requeue") for _ in range(2)]
    drive(Mission.objects.exclude(pk=dead.pk).get().pk)

    assert [answer.status_code for answer in answers] == [302, 409]
    ends = Mission.objects.order_by("created_at").values_list("verdict", "failure_code")
    assert list(ends) == [("INCONCLUSIVE", "FORGE_FAULT"), ("VERIFIED", "")]


def test_an_experiments_own_failure_is_never_tried_again(lab):
    lab.submit(lab.draft("raise OSError(28, 'No space left on device')"))

    assert work_as_a_queue_would() == []
    assert (Mission.objects.get().fault, DeadLetter.objects.count()) == ("experiment", 0)


def test_workers_that_die_count_against_a_mission_and_drained_ones_do_not(lab, monkeypatch):
    attempt = lab.submit(lab.draft(PRINT))
    monkeypatch.setattr(leases, "draining", leases.threading.Event())
    with leases.renewing(drained := lifecycle.claim(attempt)):
        leases.drain(0)
    assert lifecycle.claim(attempt) is None
    with pytest.raises(leases.LeaseLost):
        drained.write()
    leases.draining.clear()
    assert lifecycle.claim(attempt).takeovers == 0

    monkeypatch.setattr(worker, "MAX_TAKEOVERS", 1)
    Attempt.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    assert lab.finish(attempt).failure_code == "FORGE_FAULT"
    assert "died" in DeadLetter.objects.get().reason


def test_the_command_lists_runs_and_messages_and_queues_them_again(world):  # noqa: F811
    notes = Snapshot(url="notes.txt", title="Notes", text="Kelp grows.")
    run = runs.create("Why?", team_for("quick"), [notes])
    runs.cancel(run.id)
    message = Delivery.objects.create(key="k", channel="webhook", status="FAILED", failures=150)
    DeadLetter.post("run", run.id, run.question, "It was interrupted.")
    DeadLetter.post("delivery", message.pk, message.key, "No answer.")

    listed = json.loads(forge("requeue", "--json").stdout)["dead_letters"]
    queued = json.loads(forge("requeue", "--all", "--json", **world.environment()).stdout)

    assert [letter["reason"] for letter in listed] == ["No answer.", "It was interrupted."]
    again = Run.objects.get(pk=queued["requeued"][str(run.id)])
    assert (again.question, again.status) == ("Why?", "QUEUED")
    assert [event.data.get("title") for event in events.after(again.id, 1)] == ["Notes"]
    assert Delivery.objects.values_list("status", "failures").get() == ("PENDING", 0)
    assert not DeadLetter.objects.exists()

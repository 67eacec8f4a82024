from datetime import timedelta

import pytest
from django.utils import timezone

from missions import hosts, lifecycle, placement, submission
from missions.models import Attempt, Host, Operation

SMALL = {"cpus": 2, "memory_mb": 8192, "gpus": False}


def host(name, silent=0, fault="", **size):
    at = timezone.now() - timedelta(seconds=silent)
    facts = {"threads": ["baseline"], "seen_at": at, "working_at": at, "fault": fault}
    return Host.objects.create(name=name, broker=SMALL | size, **facts)


@pytest.fixture
def queue(lab, monkeypatch):
    """Submits missions to a worker's process on a small host."""
    monkeypatch.setattr(placement, "_placed", {})
    monkeypatch.setattr(lifecycle, "ring_queue", lambda *_: None)
    monkeypatch.setattr(hosts, "_own", hosts._Own(host(hosts.this_host()), 1e18, -1e18))
    pinned = lab.freeze(lab.draft())

    def submit(**demand):
        attempt = submission.submit(pinned, "", ring=True)
        Attempt.objects.filter(pk=attempt.pk).update(**{"memory_mb": 1024} | demand)
        return Attempt.objects.get(pk=attempt.pk)

    return submit


@pytest.fixture
def team(settings, monkeypatch):
    monkeypatch.setattr(hosts, "settings", type("Team", (), {"FORGE_TEAM": True}))
    hosts.settings.FORGE_HOST_LOST_SECONDS = 300
    hosts.settings.FORGE_HOME = settings.FORGE_HOME


def taken(attempts):
    return [bool(placement.take_place(one) and lifecycle.claim(one)) for one in attempts]


def test_a_short_mission_passes_any_number_of_long_ones(queue, monkeypatch):
    monkeypatch.setattr(placement, "LOOK_AHEAD", 3)
    long = [queue(timeout_seconds=86400) for _ in range(9)]
    assert taken(long) == [True] * 3 + [False] * 6

    assert taken([queue(timeout_seconds=60), queue(timeout_seconds=60)]) == [True, False]


def test_memory_is_not_overcommitted_and_a_large_mission_is_not_passed_for_ever(queue, monkeypatch):
    first, large, second = queue(), queue(memory_mb=8192), queue()
    assert taken([first, large, second]) == [True, False, True]
    placement.leave(first)
    third, rung = queue(), []
    assert taken([third]) == [False]

    placement.leave(second)
    monkeypatch.setattr(lifecycle, "ring_queue", lambda *rang: rung.append(rang))
    placement.fill()

    assert rung == [(large.pk, f"baseline.{hosts.this_host()}")]


def test_a_mission_is_left_to_the_host_that_it_fits_even_while_that_is_down(queue, team):
    host("with-gpu", fault="Its disk is full.", gpus=True)
    host("large", silent=3600, memory_mb=65536)
    demands = [{"gpus": 1}, {"memory_mb": 32768}, {"gpus": 1, "memory_mb": 32768}]

    assert taken([queue(**demand) for demand in demands]) == [False, False, True]


def test_a_host_with_a_fault_takes_work_only_if_no_other_can(queue, team):
    hosts.own_row().fault, other, attempt = "The disk is full.", host("other"), queue()
    assert taken([attempt]) == [False]
    Host.objects.filter(pk=other.pk).update(fault="So is this one.")
    assert taken([attempt]) == [True]


@pytest.mark.parametrize(
    ("silent", "own_silence", "moves"),
    [(200, False, False), (400, False, True), (400, True, False)],
)
def test_a_started_experiment_waits_for_its_host_until_that_is_lost(
    queue, team, silent, own_silence, moves
):
    attempt, other = queue(), host("other", silent)
    Operation.objects.create(key="k", task=attempt.task, kind="SANDBOX_RUN", broker=other.name)
    if own_silence:  # The database may have been away, so nobody could be heard.
        hosts._own.reported = -1e18

    assert taken([attempt]) == [moves]

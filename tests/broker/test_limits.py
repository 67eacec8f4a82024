import json
import subprocess
from pathlib import Path

import pytest

from broker.processes import Processes
from tests.broker.harness import eventually, marker, python, sleepers


def stop_of(result):
    return result.run["stopped_by"], result.run["exit_code"]


def test_a_timeout_ends_the_program_and_its_children(sandbox):
    mark = marker()
    key = sandbox.start(f"trap '' TERM; (sleep {mark} &); sleep {mark}", timeout_seconds=0.5)
    result = sandbox.finish(key)
    assert stop_of(result) == ("timeout", None)
    assert result.run["seconds"] >= 0.5
    assert not sleepers(mark)


def test_setup_and_run_share_the_timeout(sandbox):
    result = sandbox.run(["sleep", "0.9"], setup=["sleep", "0.6"], timeout_seconds=1)
    assert "timeout" in (result.setup["stopped_by"], (result.run or {}).get("stopped_by"))


def test_cancel_ends_the_program_and_its_children(sandbox):
    mark = marker()
    key = sandbox.start(f"(sleep {mark} &); sleep {mark}")
    eventually(lambda: len(sleepers(mark)) == 2)
    sandbox.client.cancel(key)
    assert stop_of(sandbox.finish(key)) == ("cancelled", None)
    assert not sleepers(mark)


def test_nothing_outlives_a_program_that_exits(sandbox):
    mark = marker()
    assert stop_of(sandbox.run(f"sleep {mark} & sleep 0.1")) == (None, 0)
    assert not sleepers(mark)


HOG = "import time; data = b'x' * (%d << 20); time.sleep(30)"


@pytest.mark.parametrize(
    "command",
    [
        python(HOG % 300),
        f'python -c "{HOG % 300}"; exit 0',
        f'for n in 1 2 3 4; do python -c "{HOG % 50}" & done; wait; exit 0',
        "head -c 300M /dev/zero > /dev/shm/large; sleep 30",
    ],
    ids=["one process", "a child", "children together", "shared memory"],
)
def test_too_much_memory_stops_the_step(sandbox, command):
    assert stop_of(sandbox.run(command, memory_mb=100)) == ("memory", None)


def test_pages_shared_after_a_fork_count_once(sandbox):
    code = """
import os, subprocess, time
data = b"x" * (120 << 20)
for _ in range(4):
    if not os.fork():
        time.sleep(0.4)
        os._exit(0)
for _ in range(4):
    os.wait()
for _ in range(20):
    subprocess.run(["true"])
"""
    assert stop_of(sandbox.run(python(code), memory_mb=200)) == (None, 0)


def test_a_refused_fork_stops_the_step_though_the_parent_exits_cleanly(sandbox):
    code = """
import os, time
try:
    for _ in range(600):
        if not os.fork():
            time.sleep(30)
            os._exit(0)
except OSError:
    pass
"""
    assert stop_of(sandbox.run(python(code), processes=16)) == ("processes", None)


def test_exactly_as_many_processes_as_allowed_may_run(sandbox):
    script = "for n in {1..15}; do sleep 0.3 & done; wait"
    assert stop_of(sandbox.run(script, processes=16)) == (None, 0)


def test_the_watchdog_never_counts_the_hosts_processes_while_a_sandbox_is_built():
    command = [
        "bwrap",
        "--unshare-all",
        "--ro-bind",
        "/",
        "/",
        "--proc",
        "/proc",
        "--json-status-fd",
        "1",
    ]
    for _ in range(40):
        with subprocess.Popen([*command, "true"], stdout=subprocess.PIPE) as bwrap:
            processes = Processes()
            processes.init = json.loads(bwrap.stdout.readline())["child-pid"]
            while bwrap.poll() is None:
                assert len(processes._folders()) <= 2


@pytest.mark.parametrize(
    "command",
    [
        "head -c 11M /dev/zero > large",
        "for place in . ~ /tmp; do head -c 4M /dev/zero > $place/part; done; sleep 30",
        "exec 3> /tmp/gone; rm /tmp/gone; head -c 30M /dev/zero >&3; sleep 30",
        "mkdir locked; exec 3> locked/f; chmod 0 locked; head -c 30M /dev/zero >&3; sleep 30",
        "mkdir -p $(printf 'd/%.0s' {1..300})",
    ],
    ids=["and ends at once", "in three places", "deleted but open", "locked away", "too deep"],
)
def test_too_much_disk_stops_the_step(sandbox, command):
    assert stop_of(sandbox.run(command, disk_mb=10)) == ("disk", None)


def test_a_flood_keeps_head_and_tail_in_flat_memory(sandbox):
    script = "echo first; yes 0123456789 | head -c 150000000; echo last; echo aside >&2"
    key = sandbox.start(script, log_bytes=10_000)
    live = [progress.get("text", "") for progress in sandbox.client.watch(key)]
    result = sandbox.finish(key)
    log, kept = result.run["stdout"], result.stdout
    head, tail = log["cut"]["head_bytes"], log["cut"]["tail_bytes"]
    assert stop_of(result) == (None, 0)
    assert log["written_bytes"] == 150_000_011
    assert len(kept) <= 10_000
    assert kept.startswith("first\n0123")
    assert kept.endswith("last\n")
    assert kept[head:-tail] == f"\n[... {150_000_011 - head - tail} bytes cut ...]\n"
    assert (result.stderr, result.run["stderr"]["cut"]) == ("aside\n", None)
    assert max(map(len, live)) <= 4096
    status = Path(f"/proc/{sandbox.daemon().pid}/status").read_text()
    assert int(status.split("VmHWM:")[1].split()[0]) < 100_000


def test_a_log_that_just_fits_is_whole(sandbox):
    result = sandbox.run("yes | head -c 10000", log_bytes=10_000)
    assert (result.stdout, result.run["stdout"]["cut"]) == ("y\n" * 5000, None)


def test_more_cpus_than_the_machine_has_are_clamped(sandbox):
    result = sandbox.run(["true"], cpus=4096)
    assert stop_of(result) == (None, 0)
    assert result.limits["cpus"] == sandbox.client.status()["cpus"]


def test_a_gpu_is_refused_where_there_is_none(sandbox):
    result = sandbox.run(["true"], gpus=1)
    assert ("GPU" in (result.refused or "")) != sandbox.client.status()["gpus"]

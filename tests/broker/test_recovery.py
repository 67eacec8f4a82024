import subprocess

import docker
import pytest

from broker.client import UnknownJob
from tests.broker.conftest import USERS
from tests.broker.harness import Sandbox, eventually, marker, repository, sleepers


def test_a_result_outlives_the_daemon_until_it_is_acknowledged(sandbox):
    job = sandbox.job("echo $RANDOM$RANDOM")
    sandbox.client.start(job, sandbox.open_blob)
    first = sandbox.client.result(job["key"])
    sandbox.client.stop()
    sandbox.asked.clear()
    sandbox.client.start(job, sandbox.open_blob)
    assert sandbox.client.result(job["key"]) == first
    assert sandbox.finish(job["key"]).stdout.strip().isdigit()
    sandbox.client.stop()
    with pytest.raises(UnknownJob):
        sandbox.client.result(job["key"])
    sandbox.output_of(["true"])
    assert sandbox.asked == []


def test_a_killed_daemon_leaves_nothing_running_and_spares_other_folders(sandbox):
    neighbour = Sandbox(sandbox.backend, "user")
    ours, theirs = marker(), marker()
    try:
        neighbour.start(["sleep", theirs])
        key = sandbox.start(["sleep", ours])
        eventually(lambda: sleepers(ours) and sleepers(theirs))
        sandbox.daemon().kill()
        eventually(lambda: not sleepers(ours))  # with no call that would start a new daemon
        assert sandbox.finish(key).stopped_by == "lost"
        assert sleepers(theirs)
    finally:
        neighbour.destroy()
    assert not sleepers(theirs)


def test_an_idle_daemon_leaves_and_takes_its_sandboxes_and_files_along(sandbox):
    sandbox.output_of("mkdir -p a/b; chmod 0 a/b; chmod 500 a")
    sandbox.client.close()
    eventually(lambda: not sandbox.daemon())
    assert [
        path for name in ("work", "results") for path in (sandbox.folder / name).iterdir()
    ] == []
    mounts = [m["Source"] for c in docker.APIClient().containers(all=True) for m in c["Mounts"]]
    assert not [source for source in mounts if source.startswith(str(sandbox.home))]


@pytest.mark.parametrize("fresh", [f"bubblewrap-{USERS[0]}"], indirect=True)
def test_a_job_survives_the_kill_of_whoever_started_it(fresh):
    job = fresh.job("sleep 0.5; echo done")
    code = f"""
import os, pathlib
from broker.client import Broker
blobs = { {name: str(path) for name, path in fresh.blobs.items()} }
broker = Broker(pathlib.Path({str(fresh.folder)!r}), "bubblewrap")
broker.start({job}, lambda n: open(blobs[n], "rb"))
os.killpg(os.getpid(), 9)
"""
    starter = subprocess.run([fresh.python, "-c", code], start_new_session=True)
    assert starter.returncode == -9
    eventually(lambda: not fresh.daemon())
    assert fresh.finish(job["key"]).stdout == "done\n"


def test_after_a_reboot_no_cached_file_is_trusted(fresh):
    fields = {"inputs": [{"path": "data", "sha256": fresh.put(b"whole")}]}
    fresh.output_of(["true"], **fields)
    fresh.client.stop()
    next((fresh.folder / "inputs").iterdir()).write_bytes(b"")
    (fresh.folder / "boot").write_text("an earlier boot")
    assert fresh.output_of("cat data", **fields) == "whole"


def test_a_daemon_killed_while_it_collects_does_not_lose_the_run(fresh, tmp_path):
    # Hashing the second output takes long enough to be interrupted, and no room on disk.
    key = fresh.start(
        "echo $RANDOM | tee result > file; truncate -s 100M large",
        source=fresh.source(repository(tmp_path, {"file": "text"})),
        outputs=["result", "large"],
        output_bytes=1 << 30,
    )
    daemon = fresh.daemon()
    next(progress for progress in fresh.client.watch(key) if progress["phase"] == "collecting")
    daemon.kill()
    result = fresh.client.result(key)
    assert (result["stopped_by"], result["changed_files"]) == (None, ["file"])
    assert [file["sha256"] is None for file in result["outputs"]] == [False, False]
    assert b"".join(fresh.client.read(key, result["outputs"][0]["sha256"])).strip().isdigit()

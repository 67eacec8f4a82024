import io
import os
import stat
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import docker
import pytest

from broker.client import Broker, BrokerError, NoSandbox, UnknownJob
from tests.broker.harness import eventually, layer, marker, repository


def test_watch_gives_each_phase_and_the_log_while_it_runs(sandbox):
    key = sandbox.start("echo ü >&2; sleep 600", setup="echo ready")
    seen = []
    for progress in sandbox.client.watch(key):
        seen.append(tuple(progress.values()))
        if progress.get("stream") == "stderr":
            sandbox.client.cancel(key)
    assert seen == [
        ("preparing",),
        ("setup",),
        ("setup", "stdout", "ready\n"),
        ("run",),
        ("run", "stderr", "ü\n"),
    ]
    assert sandbox.phases()[key] == "finished"
    sandbox.client.acknowledge(key)


def test_concurrent_starts_fetch_each_blob_once_and_run_each_key_once(fresh, tmp_path):
    source = fresh.source(repository(tmp_path, {"file": "text"}))
    jobs = [fresh.job("cat file; echo $RANDOM$RANDOM", source=source) for _ in range(4)] * 2

    def run(job):
        client = fresh.another_client()
        client.start(job, fresh.open_blob)
        result = client.result(job["key"])["run"]
        client.close()
        return result["exit_code"], result["stdout"]["sha256"]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(run, jobs))
    assert results[:4] == results[4:]
    assert ({code for code, _ in results}, len(set(results))) == ({0}, 4)
    assert len(fresh.asked) == len(set(fresh.asked))


def test_a_blob_that_fails_or_lies_leaves_nothing_behind(plain):
    content = os.urandom(3 << 20)
    sha256 = plain.put(content)
    job = plain.job(["sha256sum", "data"], inputs=[{"path": "data", "sha256": sha256}])

    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell():
                raise ConnectionResetError("the store went away")
            return super().read(size)

    def giving(stream):
        return lambda name: stream if name == sha256 else plain.open_blob(name)

    with pytest.raises(ConnectionResetError, match="the store went away"):
        plain.client.start(job, giving(Failing(content)))
    with pytest.raises(BrokerError, match="does not match its hash"):
        plain.client.start(job, giving(io.BytesIO(b"other")))
    with pytest.raises(UnknownJob):
        plain.client.result(job["key"])
    plain.client.start(job, plain.open_blob)
    assert plain.finish(job["key"]).stdout.startswith(sha256)


def test_a_job_can_be_cancelled_while_its_blobs_arrive(fresh):
    job, sending = fresh.job(["true"]), threading.Event()

    class Slow(io.BytesIO):
        def read(self, size):
            sending.set()
            return super().read(1)

    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(fresh.client.start, job, lambda name: Slow(bytes(1 << 24)))
        sending.wait()
        fresh.client.cancel(job["key"])
        started.result()
    assert fresh.finish(job["key"]).stopped_by == "cancelled"


def test_jobs_wait_for_memory_without_losing_time_and_small_ones_pass(fresh):
    most = fresh.client.status()["memory_mb"] * 2 // 3
    long = fresh.start_until_it_prints("echo; sleep 600", memory_mb=most)
    waiting = fresh.start(["true"], memory_mb=most, timeout_seconds=2)
    cancelled = fresh.start(["true"], memory_mb=most)
    assert fresh.output_of("sleep 2; echo small", memory_mb=64) == "small\n"
    assert fresh.phases() == {long: "run", waiting: "waiting", cancelled: "waiting"}
    fresh.client.cancel(cancelled)
    result = fresh.finish(cancelled)
    assert (result.stopped_by, result.run) == ("cancelled", None)
    fresh.client.cancel(long)
    assert fresh.finish(waiting).run["exit_code"] == 0
    assert fresh.output_of("echo alone", memory_mb=most * 3) == "alone\n"


def test_long_jobs_that_fill_the_cpus_leave_a_place_for_a_short_one(fresh):
    limits = {"cpus": fresh.client.status()["cpus"], "memory_mb": 64}
    for _ in range(4):
        fresh.start(["sleep", "600"], timeout_seconds=600, **limits)
    eventually(lambda: sorted(fresh.phases().values()) == ["run", "run", "run", "waiting"])
    assert fresh.output_of("echo short", timeout_seconds=30, **limits) == "short\n"


def test_an_acknowledged_job_does_not_run_again(plain):
    key = plain.start(["true"])
    plain.finish(key)
    with pytest.raises(BrokerError, match="does not run again"):
        plain.start(["true"], key=key)


def test_a_job_is_attended_only_while_its_client_is_there(fresh):
    with fresh.client.attending("trial"):
        fresh.start(["true"], key="trial")
        assert fresh.client.status()["jobs"][0]["attended"]
    eventually(lambda: not fresh.client.status()["jobs"][0]["attended"])


def test_unknown_keys(plain):
    plain.client.cancel("unknown")
    plain.client.acknowledge("unknown")
    with pytest.raises(UnknownJob):
        list(plain.client.watch("unknown"))


def test_the_daemon_is_private_and_holds_no_secret(fresh, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "secret")
    fresh.client.status()
    assert "secret" not in fresh.daemon().environ().values()
    assert os.getsid(fresh.daemon().pid) != os.getsid(0)
    assert stat.S_IMODE(fresh.folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((fresh.folder / "socket").stat().st_mode) == 0o600


def test_each_client_gets_the_back_end_it_asked_for(plain):
    for asked, given in (("bubblewrap", "bubblewrap"), ("docker", "docker"), ("auto", "docker")):
        client = plain.another_client(asked)
        assert client.status()["backend"] == given
        client.close()


def test_without_docker_bubblewrap_is_chosen(fresh, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{fresh.home}/no-engine")
    assert fresh.another_client("auto").status()["backend"] == "bubblewrap"
    with pytest.raises(NoSandbox, match="start Docker"):
        fresh.another_client("docker").status()
    with pytest.raises(BrokerError, match="docker save"):
        list(fresh.client.save_image("python:3.11-slim", pull=False))


def test_with_no_sandbox_nothing_runs_and_the_fix_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    monkeypatch.setenv("PATH", str(tmp_path))
    client = Broker(tmp_path / "broker")
    with pytest.raises(NoSandbox, match=r"start Docker.*apt install bubblewrap"):
        client.status()
    client.stop()


def test_an_image_is_saved_from_the_engine_whichever_back_end_runs_jobs(plain):
    engine, name = docker.APIClient(), f"forge-test:{marker()}"
    with pytest.raises(BrokerError, match="may not pull"):
        list(plain.client.save_image(name, pull=False))
    engine.import_image_from_data(layer(("file", name.encode())), *name.split(":"))
    try:
        saved = b"".join(plain.client.save_image(name, pull=False))
    finally:
        engine.remove_image(name)
    assert "manifest.json" in tarfile.open(fileobj=io.BytesIO(saved)).getnames()  # noqa: SIM115
    assert name.encode() in saved

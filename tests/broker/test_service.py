import os
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from broker import client
from broker.client import Broker, BrokerError, NoSandbox
from tests.broker.harness import Sandbox, eventually, marker, sleepers


class Served(Sandbox):
    """Where the tests run as root, the service runs as another user."""

    def __init__(self, backend):
        super().__init__(backend, "user")
        self.socket = self.home / "run" / "broker.sock"
        self.client = Broker(self.home / "unused", socket=self.socket)
        self.processes = []

    def serve(self, *options):
        command = [self.python, "-P", "-m", "broker.service", self.folder, "--socket", self.socket]
        command += ["--backend", self.backend, *options]
        self.processes.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        return self.processes[-1]

    def destroy(self):
        while service := self.daemon():
            with suppress(psutil.NoSuchProcess):
                service.kill()
        for process in self.processes:
            process.communicate()
        super().destroy()


@pytest.fixture(scope="module", params=["bubblewrap", "docker"])
def served(request):
    sandbox = Served(request.param)
    yield sandbox
    sandbox.destroy()


@pytest.fixture
def service(served):
    if not served.daemon():
        served.serve()
    served.client.status()
    return served


once = pytest.mark.parametrize("served", ["bubblewrap"], indirect=True)


@once
def test_the_socket_is_the_groups_and_the_folder_private(service):
    assert stat.S_IMODE(service.socket.stat().st_mode) == 0o660
    assert stat.S_IMODE(service.folder.stat().st_mode) == 0o700
    assert service.output_of("id -u") == f"{service.uid}\n"
    assert not (service.home / "unused").exists()


@once
def test_a_client_cannot_stop_it_take_the_engines_images_or_change_its_back_end(service):
    pid = service.daemon().pid
    service.client.stop()
    with pytest.raises(BrokerError, match="cannot stop"):
        service.client._ask("stop")
    with pytest.raises(BrokerError, match="--share-images"):
        list(service.client.save_image("forge-test:absent", pull=False))
    with pytest.raises(NoSandbox, match="only bubblewrap"):
        Broker(service.folder, "docker", socket=service.socket).status()
    assert (service.output_of("echo on"), service.daemon().pid) == ("on\n", pid)


@once
@pytest.mark.parametrize(
    "fields",
    [
        {"memory_mb": "1"},
        {"memory_mb": 0},
        {"processes": -1},
        {"gpus": -1},
        {"cpus": float("nan")},
        {"env": {"PATH": None}},
        {"run_argv": "true"},
        {"mounts": []},
        {"key": "a/b"},
        {"inputs": [{"path": "data", "sha256": "../lock"}]},
        {"source": {"pack_sha256": "0" * 64, "commit_sha": "--help"}},
    ],
    ids=str,
)
def test_a_malformed_job_is_refused_before_anything_is_fetched(service, fields):
    service.asked.clear()
    with pytest.raises(BrokerError, match=r"malformed|does not match|above zero"):
        service.start(["true"], **fields)
    assert service.asked == []


@once
def test_a_client_reads_only_its_jobs_files(service):
    key = service.start(["true"])
    with pytest.raises(BrokerError, match="holds no file"):
        list(service.client.read(key, "../result"))
    service.finish(key)


def test_it_recovers_after_sigkill_and_a_client_waits_for_that(service):
    mark = marker()
    done = service.start("echo kept")
    service.client.result(done)
    key = service.start(["sleep", mark])
    eventually(lambda: sleepers(mark))
    service.daemon().kill()
    with ThreadPoolExecutor(1) as pool:
        lost = pool.submit(service.finish, key)
        service.serve()
        assert lost.result().stopped_by == "lost"
    eventually(lambda: not sleepers(mark))
    assert service.finish(done).stdout == "kept\n"


@once
def test_sigterm_lets_a_running_job_finish_and_takes_no_new_one(service):
    mark = marker()
    key = service.start(f"sleep {mark}; echo finished")
    (sleeper,) = eventually(lambda: sleepers(mark))
    service.daemon().terminate()

    def refuses():
        with suppress(BrokerError):
            service.client.acknowledge(service.start(["true"]))
            return False
        return True

    eventually(refuses)
    sleeper.kill()
    assert service.finish(key).stdout == "finished\n"
    assert service.processes[-1].wait(30) == 0


def test_sigterm_waits_only_so_long(served):
    if running := served.daemon():
        running.terminate()
        served.processes[-1].wait(30)
    process, mark = served.serve("--drain-seconds", "0.1"), marker()
    key = served.start(["sleep", mark])
    eventually(lambda: sleepers(mark))
    served.daemon().send_signal(signal.SIGTERM)
    assert (process.wait(30), sleepers(mark)) == (0, [])
    served.serve()
    assert served.finish(key).run["stopped_by"] == "lost"


@once
def test_it_takes_neither_a_live_socket_nor_one_that_workers_cannot_reach(served):
    taken = served.home / "taken"
    with socket.create_server(str(taken), family=socket.AF_UNIX):
        taken.chmod(0o666)
        for address, words in ((taken, "is in use"), (served.home / "own/s", "another folder")):
            command = [served.python, "-m", "broker.service", served.home / "own"]
            done = subprocess.run([*command, "--socket", address], capture_output=True, text=True)
            assert (done.returncode, words in done.stderr) == (1, True)


def test_without_the_service_a_client_starts_none_and_names_the_fix(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "_SECONDS_FOR_A_RESTART", 0)
    broker = Broker(tmp_path / "broker", socket=tmp_path / "absent")
    broker.launch()
    with pytest.raises(BrokerError, match="Start forge-broker"):
        broker.status()
    assert os.listdir(tmp_path) == []

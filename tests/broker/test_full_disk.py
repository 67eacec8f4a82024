"""The daemon's folder is a small tmpfs, in a mount namespace of its own. That needs no root."""

import os
import shlex
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from broker.client import BrokerError
from tests.broker.conftest import USERS
from tests.broker.harness import Sandbox, eventually, marker, python, repository, sleepers

MB = 1 << 20
FREE = 32 * MB


class Cramped(Sandbox):
    def __init__(self):
        super().__init__("bubblewrap", USERS[0])
        size = 2 * sum(blob.stat().st_size for blob in self.blobs.values()) + 4 * FREE
        command = ["bwrap", "--dev-bind", "/", "/", "--size", size, "--tmpfs", self.folder]
        self.python = self.home / "python"
        self.python.write_text(
            f'#!/bin/sh\nexec {shlex.join(map(str, [*command, sys.executable]))} "$@"\n'
        )
        self.python.chmod(0o755)
        self.client = self.another_client()
        self.output_of(["true"])
        self.inside = Path(f"/proc/{self.daemon().pid}/root{self.folder}")
        self.settle()
        self.fill("ballast", leave=FREE)

    def settle(self):
        folders = ("work/*", "results/*", "scratch/*/*", "scratch/bin-*")
        eventually(lambda: not any(any(self.inside.glob(pattern)) for pattern in folders))

    def fill(self, name, leave):
        with (self.inside / name).open("wb", buffering=0) as file, suppress(OSError):
            while (status := os.statvfs(self.inside)).f_bavail * status.f_frsize > leave:
                file.write(bytes(MB))

    @contextmanager
    def full(self, leave=0):
        self.fill("filler", leave)
        try:
            yield
        finally:
            (self.inside / "filler").unlink()


@pytest.fixture(scope="module")
def shared():
    sandbox = Cramped()
    yield sandbox
    sandbox.destroy()


@pytest.fixture
def cramped(shared):
    yield shared
    for key in shared.phases():
        shared.client.acknowledge(key)
    shared.settle()


def faults():
    return pytest.raises(BrokerError, match=r"disk is full|could not be")


def test_a_job_during_which_the_disk_was_full_is_a_fault_and_may_run_again(cramped):
    mark = marker()
    job = cramped.job(f"sleep {mark}; echo 1")
    cramped.client.start(job, cramped.open_blob)
    eventually(lambda: sleepers(mark))
    with cramped.full(), faults():
        cramped.client.result(job["key"])
    cramped.client.start(job, cramped.open_blob)
    eventually(lambda: sleepers(mark))[0].kill()
    assert cramped.finish(job["key"]).stdout == "1\n"


@pytest.mark.parametrize(
    "command",
    [
        "head -c 100M /dev/zero > large 2> /dev/null; sleep 600",
        "head -c 100M /dev/zero > large; rm large; echo 0.5",
        python("import os; os.posix_fallocate(os.open('f', os.O_CREAT | os.O_RDWR), 0, 100 << 20)"),
    ],
    ids=["in silence", "for a moment", "by one refused allocation"],
)
def test_a_job_that_fills_the_disk_within_its_own_limit_is_a_fault(cramped, command):
    with faults():
        cramped.run(command, disk_mb=512)


def test_a_job_that_fills_the_disk_past_its_own_limit_is_stopped_for_that(cramped):
    result = cramped.run("head -c 100M /dev/zero > large; sleep 600", disk_mb=FREE // MB // 2)
    assert result.run["stopped_by"] == "disk"


def test_a_finished_result_needs_no_room(cramped):
    key = cramped.start("head -c 18M /dev/zero > out", outputs=["out"], output_bytes=FREE)
    cramped.client.result(key)
    with cramped.full():
        assert cramped.finish(key).files == {"out": bytes(18 * MB)}


@pytest.mark.parametrize("leave", [0, 3, 6], ids=["upload", "checkout", "workspace"])
def test_nothing_half_written_is_trusted_later(cramped, tmp_path, leave):
    source = cramped.source(repository(tmp_path, {"file": str(leave) * 4 * MB}))
    job = cramped.job("wc -c < file", source=source)
    with cramped.full(leave * MB), faults():
        cramped.client.start(job, cramped.open_blob)
        cramped.client.result(job["key"])
    cramped.client.start(job, cramped.open_blob)
    assert int(cramped.finish(job["key"]).stdout) == 4 * MB

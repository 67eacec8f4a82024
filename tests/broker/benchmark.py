"""The broker's own cost, through its client: python -m tests.broker.benchmark"""

import os
import statistics
import subprocess
import time

import docker

from tests.broker.harness import Sandbox, git, python, repository

EMPTY = python("pass")


def seconds(action, repeats=1):
    times = []
    for _ in range(repeats):
        time.sleep(0.2)  # The last job's clean-up is not this one's cost.
        began = time.perf_counter()
        action()
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def large_repository(folder):
    repository(folder, {})
    for number in range(5000):
        path = folder / str(number % 50) / str(number)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(os.urandom(40_000))
    git(folder, "-c", "core.compression=0", "add", "-A")
    git(folder, "commit", "-m", "Large")
    return folder


def measure(sandbox):
    small = sandbox.source(repository(sandbox.home / "small", {"file": "text"}))
    large = sandbox.source(large_repository(sandbox.home / "large"))

    def job(source=small):
        return sandbox.output_of(EMPTY, source=source)

    def thirty():
        keys = [sandbox.start(EMPTY, source=small, cpus=2, memory_mb=4096) for _ in range(30)]
        return [sandbox.finish(key) for key in keys]

    job()
    sandbox.client.stop()
    figures = {
        "empty, cold daemon": seconds(job),
        "empty": seconds(job, 15),
        "30 queued": seconds(thirty),
        "200 MB, first": seconds(lambda: job(large)),
        "200 MB, again": seconds(lambda: job(large), 3),
    }
    if sandbox.backend == "docker":
        name = f"research-forge-sandbox:{sandbox.image.removeprefix('sha256:')}-*"
        image = docker.APIClient().images(name)[0]["Id"]
        command = ["docker", "run", "--rm", "--network", "none", "-e", "PATH=/usr/local/bin"]
        command += [image, *EMPTY]
        figures["docker run --rm"] = seconds(lambda: subprocess.check_call(command), 15)
    return figures


if __name__ == "__main__":
    for backend in ("bubblewrap", "docker"):
        sandbox = Sandbox(backend, "root" if os.getuid() == 0 else "user")
        try:
            for work, taken in measure(sandbox).items():
                print(f"{backend:12}{work:22}{taken * 1000:7.0f} ms")
        finally:
            sandbox.destroy()
    print(f"load {os.getloadavg()[0]:.1f}")

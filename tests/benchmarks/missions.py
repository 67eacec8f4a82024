"""Forge's overhead beside its floors. Needs a Docker engine and bubblewrap.

python -m tests.benchmarks.missions [NAME…]
"""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import django
import psutil

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402

from forge_site.database import ensure_migrated  # noqa: E402
from missions import sandbox  # noqa: E402
from tests.missions.lab import FORGE, IN_STDOUT, Lab, commit, forge  # noqa: E402
from tests.server import running_server  # noqa: E402

EMPTY = ["python", "-c", "print('accuracy:', 4 / 5)"]
IMAGE = "forge-benchmark"


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(ours, theirs, rounds):
    ours(), theirs()
    pairs = [(timed(ours), timed(theirs)) for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*pairs, strict=True)]


def report(work, ours, beside, theirs):
    print(
        f"| {work} | {ours:.3f} s | {beside}: {theirs:.3f} s | {ours / theirs:.2f}× |", flush=True
    )


def run(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def docker_run():
    run("docker", "run", "--rm", "--network", "none", IMAGE, *EMPTY)


def peak_mb(process):
    """The highest resident size of the process, or of any below it, so far."""
    peaks = [0]
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{each.pid}/status").read_text()
                peaks.append(int(status.split("VmHWM:")[1].split()[0]) / 1024)
    return max(peaks)


def watched(*command):
    """Seconds, and peak megabytes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        peak = max(peak, peak_mb(process))
        time.sleep(0.02)
    assert process.returncode == 0, command
    return time.perf_counter() - start, peak


@contextmanager
def api(lab, backend):
    sandbox.broker().stop()  # so that the broker is the server's child, and is measured with it
    with (
        running_server(lab.folder, FORGE_SANDBOX=backend) as server,
        server.client(forge("token").stdout.strip()) as client,
    ):

        def verify_all(*specs):
            made = [client.post("/v1/missions", json={"spec": spec}).json() for spec in specs]
            for mission in made:
                answer = client.get(f"/v1/missions/{mission['mission_id']}?wait=100").json()
                assert answer["verdict"] == "VERIFIED", answer

        yield verify_all, psutil.Process(server.process.pid)


def empty(lab):
    spec = lab.frozen(execution={"run_argv": EMPTY})
    for backend in ("docker", "bubblewrap"):
        with api(lab, backend) as (verify_all, _):
            ours, theirs = side_by_side(lambda: verify_all(spec), docker_run, 20)
            report(
                f"Empty experiment, API call to verdict, {backend}",
                ours,
                "`docker run --rm`",
                theirs,
            )
            if backend == "docker":
                queued = timed(lambda: verify_all(*[spec] * 30))
                serial = timed(lambda: [docker_run() for _ in range(30)])
                report("30 queued missions, docker", queued, "30 serial `docker run`", serial)


def cold(lab):
    sandbox.broker().stop()
    spec, bundle = lab.write(lab.frozen(execution={"run_argv": EMPTY})), lab.folder / "b.zip"
    run(FORGE, "run", spec, "--bundle", bundle)
    ours, theirs = side_by_side(
        lambda: run(FORGE, "verify", bundle), lambda: run(FORGE, "run", spec), 10
    )
    report("`forge verify`", ours, "`forge run`, empty, cold, bubblewrap", theirs)


def large_repository(lab):
    small = lab.frozen(execution={"run_argv": EMPTY})
    for backend in ("docker", "bubblewrap"):
        folder = lab.folder / f"large-{backend}"
        sha = commit(folder, {f"d{n % 50}/f{n}": os.urandom(40_000) for n in range(5000)})
        spec = small | {"repository": {"url_or_path": str(folder), "commit_sha": sha}}
        floor = timed(lambda f=folder: (run("git", "clone", "-q", f, f"{f}-clone"), docker_run()))
        with api(lab, backend) as (verify_all, server):
            verify_all(small)
            first = timed(lambda spec=spec: verify_all(spec))
            report(
                f"5,000 files, 200 MB, first mission, {backend}",
                first,
                "clone and `docker run`",
                floor,
            )
            again, nothing = side_by_side(
                lambda spec=spec: verify_all(spec), lambda: verify_all(small), 5
            )
            report(f"The same commit again, {backend}", again, "the empty experiment", nothing)
            print(f"| Peak memory of any process, that repository | {peak_mb(server):.0f} MB | | |")


def memory(lab):
    flood = "import sys\nfor _ in range(500): sys.stdout.write(('x' * 99 + '\\n') * 10000)\n"
    spec = lab.frozen(flood + EMPTY[2], read=IN_STDOUT | {"occurrence": "last"})
    with api(lab, "bubblewrap") as (verify_all, server):
        processes = [server, *server.children(recursive=True)]
        time.sleep(2)
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(10)
        busy = (sum(sum(process.cpu_times()[:2]) for process in processes) - before) * 10
        resident = sum(process.memory_info().rss for process in processes) >> 20
        print(f"| Idle `forge serve`, all processes | {resident} MB, {busy:.1f}% CPU | | |")
        verify_all(spec)
        print(f"| Peak memory of any process, 500 MB of logs | {peak_mb(server):.0f} MB | | |")


def export(lab):
    with (lab.folder / "data").open("wb") as file:
        for _ in range(900):
            file.write(os.urandom(1 << 20))
    spec = lab.write(
        lab.draft(execution={"run_argv": EMPTY}, inputs=[{"path": "d", "source": "data"}])
    )
    mission_id = json.loads(forge("run", spec, "--json").stdout)["mission_id"]
    file = lab.folder / "export.zip"
    seconds, peak = watched(FORGE, "export", mission_id, file)
    size = f"{file.stat().st_size / 1e9:.1f} GB"
    print(f"| Writing a {size} export | {seconds:.1f} s, {peak:.0f} MB | | |")
    ours, theirs = side_by_side(
        lambda: run(FORGE, "verify", file), lambda: run("sha256sum", file), 3
    )
    report(
        f"Verifying it, in {watched(FORGE, 'verify', file)[1]:.0f} MB", ours, "`sha256sum`", theirs
    )


def load_image(lab):
    """The same image for Docker's own command, by way of an export's `image` folder."""
    mission = lab.run(execution={"run_argv": EMPTY})
    forge("export", mission.pk, lab.folder / "image.zip")
    run(sys.executable, "-m", "zipfile", "-e", lab.folder / "image.zip", lab.folder / "unzipped")
    run("tar", "-C", lab.folder / "unzipped/image", "-cf", lab.folder / "image.tar", ".")
    loaded = subprocess.check_output(["docker", "load", "-qi", lab.folder / "image.tar"], text=True)
    run("docker", "tag", loaded.split()[-1], IMAGE)


def main():
    benchmarks = {f.__name__: f for f in (empty, cold, large_repository, memory, export)}
    for package in ("broker", "evidence", "forge_site", "missions", "studio"):
        compileall.compile_dir(settings.BASE_DIR / package, quiet=2)
    ensure_migrated()
    print(f"{os.cpu_count()} CPUs, load {os.getloadavg()[0]:.1f}\n")
    print("| Work | Forge | Beside | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        load_image(lab)
        try:
            for name in sys.argv[1:] or benchmarks:
                benchmarks[name](lab)
        finally:
            sandbox.broker().stop()
            run("docker", "rmi", "--no-prune", IMAGE)


if __name__ == "__main__":
    main()

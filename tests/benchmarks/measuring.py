"""Clocks and gauges that the groups share."""

import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.table import Row


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(*works, rounds):
    """The median seconds of each. They take turns, after one turn that does not count."""
    turns = [[timed(work) for work in works] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*turns[1:], strict=True)]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, (command, done.stdout[-2000:], done.stderr[-2000:])
    return done.stdout


def peak_mb(process):
    """The highest resident size of the process, or of any below it, so far."""
    peaks = [0]
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{each.pid}/status").read_text()
                peaks.append(int(status.split("VmHWM:")[1].split()[0]) / 1024)
    return max(peaks)


def watched(*command, **options):
    """Seconds, and peak megabytes."""
    start, peak = time.perf_counter(), 0
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(list(map(str, command)), **silent, **options)
    while process.poll() is None:
        peak = max(peak, peak_mb(process))
        time.sleep(0.02)
    assert process.returncode == 0, command
    return time.perf_counter() - start, peak


def watched_row(work, *command, cwd=None, **beside):
    seconds, peak = watched(*command, cwd=cwd)
    return Row(work, seconds, note=f"{peak:.0f} MB", **beside)

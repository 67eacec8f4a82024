"""The server at rest, and under a flood of output."""

import time

from tests.benchmarks.measuring import peak_mb
from tests.benchmarks.serving import EMPTY, served
from tests.benchmarks.table import Row
from tests.missions.lab import IN_STDOUT, Lab

FLOOD = "import sys\nfor _ in range(500): sys.stdout.write(('x' * 99 + '\\n') * 10000)\n"
IDLE_SECONDS = 20


def rows(options):
    lab = Lab(options.folder)
    spec = lab.frozen(FLOOD + EMPTY[2], read=IN_STDOUT | {"occurrence": "last"})
    with served(lab.folder) as forge:
        time.sleep(3)
        processes = [forge.process, *forge.process.children(recursive=True)]

        def used():
            return sum(sum(process.cpu_times()[:2]) for process in processes)

        before = used()
        time.sleep(IDLE_SECONDS)
        busy = 100 * (used() - before) / IDLE_SECONDS
        resident = sum(process.memory_info().rss for process in processes) >> 20
        yield Row("Idle `forge serve`, all processes", resident, unit="MB", target=200)
        yield Row("The same, of one core", busy, unit="%", target=1)
        forge.verify(spec)
        work = "Peak memory of any process: 500 MB of logs"
        yield Row(work, peak_mb(forge.process), unit="MB", target=200)

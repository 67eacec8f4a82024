"""What a mission costs beyond its experiment."""

from functools import partial

from tests.benchmarks.measuring import side_by_side
from tests.benchmarks.serving import EMPTY, docker_run, served
from tests.benchmarks.table import Row
from tests.missions.lab import Lab


def rows(options):
    lab = Lab(options.folder)
    spec = lab.frozen(execution={"run_argv": EMPTY})
    with docker_run(lab) as floor:
        for backend, target in (("bubblewrap", 0.4), ("docker", 1.0)):
            with served(lab.folder, backend) as forge:
                one = partial(forge.verify, spec)
                ours, theirs = side_by_side(one, floor, rounds=options.rounds)
                work = f"Empty experiment, API call to verdict, {backend}"
                yield Row(work, ours, "`docker run --rm`", theirs, target)
                if backend == "docker":
                    queued, serial = side_by_side(
                        partial(forge.verify, *[spec] * 30),
                        lambda: [floor() for _ in range(30)],
                        rounds=5,
                    )
                    yield Row("30 queued missions, docker", queued, "30 serial runs", serial, 0.6)

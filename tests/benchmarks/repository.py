"""A commit of 5,000 files and 200 MB."""

import os
from functools import partial

from tests.benchmarks.measuring import peak_mb, run, side_by_side, timed
from tests.benchmarks.serving import EMPTY, docker_run, served
from tests.benchmarks.table import Row
from tests.missions.lab import Lab, commit


def rows(options):
    lab = Lab(options.folder)
    small = lab.frozen(execution={"run_argv": EMPTY})
    with docker_run(lab) as floor:
        floor()
        for backend in ("bubblewrap", "docker"):
            yield from _on(backend, lab.folder / backend, small, floor)


def _on(backend, folder, small, floor):
    sha = commit(folder, {f"d{n % 50}/f{n}": os.urandom(40_000) for n in range(5000)})
    large = small | {"repository": {"url_or_path": str(folder), "commit_sha": sha}}
    with served(folder.parent, backend) as forge:
        forge.verify(small)
        os.sync()  # or the first to flush would pay for making the repository
        first = timed(partial(forge.verify, large))
        os.sync()
        theirs = timed(partial(run, "git", "clone", "-q", folder, f"{folder}-clone")) + timed(floor)
        work = f"5,000 files, 200 MB: first mission, {backend}"
        yield Row(work, first, "a local clone and `docker run`", theirs, 2)
        again, empty = side_by_side(
            partial(forge.verify, large), partial(forge.verify, small), rounds=5
        )
        work = f"The same commit again, {backend}, " + ("a copy" if os.geteuid() else "an overlay")
        yield Row(work, again, "the empty experiment", empty, 1.5)
        work = f"Peak memory of any process: that repository, {backend}"
        yield Row(work, peak_mb(forge.process), unit="MB", target=200)

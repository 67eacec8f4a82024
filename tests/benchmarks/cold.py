"""A cold `forge run`, beside DVC and MLflow running the same one-liner."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path

from missions import sandbox
from tests.benchmarks import peers
from tests.benchmarks.measuring import run, side_by_side
from tests.benchmarks.serving import EMPTY
from tests.benchmarks.table import Row
from tests.missions.lab import FORGE, Lab, commit, git

# A network namespace of its own, which holds only loopback.
LOOPBACK_ONLY = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"]
NO_TELEMETRY = {"DVC_NO_ANALYTICS": "1", "MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
# The bare interpreter, as in Forge's image: the peers' own has many packages to look through.
COMMAND = shlex.join([str(Path(sys.executable).resolve()), *EMPTY[1:]])


def _peer(name, folder):
    program = peers.environment(name, name) / name
    env = os.environ | NO_TELEMETRY | {"DVC_SITE_CACHE_DIR": str(folder.with_name("site-cache"))}
    peer = partial(run, *LOOPBACK_ONLY, program, cwd=folder, env=env)
    return peer, peer("--version").split()[-1]


def _dvc(folder):
    commit(folder, {"dvc.yaml": f"stages:\n  run:\n    cmd: >-\n      {COMMAND}\n"})
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.org")
    dvc, version = _peer("dvc", folder)
    dvc("init")
    dvc("config", "core.analytics", "false")
    dvc("config", "core.check_update", "false")
    commit(folder, {})
    return partial(dvc, "exp", "run", "-f"), f"`dvc exp run -f` {version}"


def _mlflow(folder):
    commit(folder, {"MLproject": f"entry_points:\n  main:\n    command: >-\n      {COMMAND}\n"})
    mlflow, version = _peer("mlflow", folder)
    return partial(mlflow, "run", ".", "--env-manager", "local"), f"`mlflow run` {version}"


def rows(options):
    lab, rounds = Lab(options.folder), max(1, options.rounds // 2)
    spec, bundle = lab.write(lab.frozen(execution={"run_argv": EMPTY})), lab.folder / "b.zip"
    run(FORGE, "run", spec, "--bundle", bundle)
    dvc, dvc_name = _dvc(lab.folder / "dvc")
    mlflow, mlflow_name = _mlflow(lab.folder / "mlflow")
    assert "accuracy: 0.8" in dvc()
    assert "accuracy: 0.8" in mlflow()
    forge, verify = partial(run, FORGE, "run", spec), partial(run, FORGE, "verify", bundle)

    work = "`forge run`, a cold process, bubblewrap"
    ours, theirs, checking = side_by_side(forge, dvc, verify, rounds=rounds)
    yield Row(work, ours, dvc_name, theirs, 0.7)
    yield Row("`forge verify`", checking, "that `forge run`", ours, 0.5)
    ours, theirs = side_by_side(forge, mlflow, rounds=min(3, rounds))
    yield Row(work, ours, mlflow_name, theirs)
    _, ours, theirs = side_by_side(sandbox.broker().stop, forge, dvc, rounds=min(5, rounds))
    yield Row("The same, when it must start the broker too", ours, dvc_name, theirs)

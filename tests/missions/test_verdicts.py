"""Real programs in the real sandbox, each with one right verdict."""

import json
import os
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connections

from evidence import store
from missions import sandbox
from missions.ledger import recorded_runs
from tests.missions.lab import IN_JSON, IN_STDOUT, commit, eventually, git, processes_with

RIGHT = '{"accuracy": 0.8}'
PRINT = "print('accuracy:', 4 / 5)"


def writes(text):
    return f"open('result.json', 'w').write({text!r})"


def only_run(mission):
    (run,) = recorded_runs(mission.tasks.get())
    return run


@pytest.mark.parametrize(
    ("code", "options", "failure_code", "words"),
    [
        ("", {"files": {"result.json": RIGHT}}, "OUTPUT_MISSING", "did not write"),
        ("", {"execution": {"setup_argv": ["python", "-c", writes(RIGHT)]}}, "OUTPUT_MISSING", ""),
        (
            "import os; os.symlink('old.json', 'result.json')",
            {"files": {"old.json": RIGHT}},
            "OUTPUT_IS_LINK",
            "symlink",
        ),
        (
            "import os; os.system('git reset --hard; git checkout .; git stash')",
            {"files": {"result.json": RIGHT}},
            "OUTPUT_MISSING",
            "did not write",
        ),
        (writes('{"\\ud800": 1}'), {}, "NUMBER_UNREADABLE", "missing"),
        ("import os; os.mkfifo('result.json')", {}, "OUTPUT_NOT_A_FILE", "FIFO"),
        (writes('{"accuracy": 0.1, "accuracy": 0.8}'), {}, "NUMBER_UNREADABLE", "repeated key"),
        (writes('{"accuracy": NaN}'), {}, "NUMBER_UNREADABLE", "NaN"),
        (writes(RIGHT) + "; exit(3)", {}, "RUN_FAILED", "status 3"),
        (writes(RIGHT), {"execution": {"setup_argv": ["false"]}}, "SETUP_FAILED", "setup_argv"),
        (
            "",
            {"execution": {"run_argv": ["nothing-of-this-name"]}},
            "RUN_FAILED",
            "not in the image",
        ),
        ("import pandas", {}, "RUN_FAILED", "pandas is missing"),
        ("while True: pass", {"execution": {"timeout_seconds": 1}}, "TIMEOUT", "timeout_seconds"),
        (
            "import time; x = b'x' * (400 << 20); time.sleep(20)",
            {"execution": {"resources": {"memory_mb": 100}}},
            "OUT_OF_MEMORY",
            "memory_mb",
        ),
        (
            "import os; os.system('for n in $(seq 40); do sleep 20 & done; wait')",
            {"execution": {"resources": {"processes": 16}}},
            "TOO_MANY_PROCESSES",
            "processes",
        ),
        (
            "open('big', 'wb').write(b'x' * (30 << 20));" + writes(RIGHT),
            {"execution": {"resources": {"disk_mb": 10}}},
            "DISK_LIMIT",
            "disk_mb",
        ),
        (
            writes(RIGHT + " " * 2000),
            {"budget": {"max_artifact_bytes": 1000}},
            "OUTPUT_TOO_LARGE",
            "max_artifact_bytes",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isupper() else "",
)
@pytest.mark.once
def test_no_sound_number_is_inconclusive_with_its_own_code(lab, code, options, failure_code, words):
    mission = lab.run(code, read=IN_JSON, **options)
    assert (mission.status, mission.verdict) == ("FAILED", "INCONCLUSIVE")
    assert (mission.failure_code, mission.fault) == (failure_code, "experiment")
    assert words in mission.message
    assert store.exists(mission.bundle_sha256)
    assert mission.tasks.get().attempts.count() == 1


def test_a_nul_in_a_log_reaches_no_row(lab):
    mission = lab.run(r"""print('a\0'); exit('No such file or directory: "a\0b"')""")
    assert (mission.failure_code, "file ab is missing" in mission.message) == ("RUN_FAILED", True)


@pytest.mark.once
def test_a_dropped_minus_sign_is_inconclusive(lab):
    read = {"stream": "stdout", "pattern": r"(\d+\.\d+)"}
    mission = lab.run("print(-15.65)", read=read, claim={"expected_value": "15.65"})
    assert (mission.verdict, mission.failure_code) == ("INCONCLUSIVE", "NUMBER_UNREADABLE")


def test_another_number_is_not_reproduced_and_keeps_its_value_and_log(lab):
    mission = lab.run("print('accuracy:', 7 / 10)")
    assert (mission.status, mission.verdict) == ("FAILED", "NOT_REPRODUCED")
    assert mission.claims[0]["value"] == "0.7"
    assert store.read_bytes(only_run(mission).run.stdout.sha256) == b"accuracy: 0.7\n"


@pytest.mark.once
def test_an_ordinary_silent_program_is_verified(lab):
    code = f"""
import multiprocessing, os, pathlib, subprocess
pathlib.Path.home().joinpath('.cache').mkdir(exist_ok=True)
pathlib.Path('/tmp/big').write_bytes(b'x' * (200 << 20))
with multiprocessing.Pool(2) as pool:
    assert pool.map(abs, [-1]) == [1]
assert os.environ['PYTHONHASHSEED'] == '0' and os.environ['OPENBLAS_NUM_THREADS'] == '2'
pathlib.Path('commit.md').write_bytes(subprocess.check_output(['git', 'rev-parse', 'HEAD']))
{writes('{"loss": NaN, "accuracy": 0.801}')}
"""
    mission = lab.run(code, read=IN_JSON, claim={"comparator": "equals", "tolerance": "0.001"})
    assert (mission.status, mission.verdict, mission.failure_code) == ("COMPLETED", "VERIFIED", "")
    asked = store.read_bytes(only_run(mission).files["outputs/commit.md"])
    assert asked.decode().strip() == mission.source_id
    assert sandbox.broker().status()["jobs"] == []


@pytest.mark.once
def test_exactly_the_commit_runs_and_the_checkout_is_untouched(lab):
    files = {
        ".gitattributes": "data.txt export-ignore\nrun.sh export-subst\n",
        "data.txt": "0.8",
        "sub/run.sh": '#!/bin/sh\necho "accuracy: $(cat link)"\necho more >> ../data.txt\n',
    }
    commit(lab.repository, files)
    (lab.repository / "sub/run.sh").chmod(0o755)
    (lab.repository / "sub/link").symlink_to("../data.txt")
    draft = lab.draft(execution={"run_argv": ["./run.sh"], "working_directory": "sub"})
    (lab.repository / "data.txt").write_text("0.1")

    def state():
        return {path: os.lstat(path).st_mtime_ns for path in lab.repository.rglob("*")}

    before = state()
    mission = lab.finish(lab.submit(draft))
    assert mission.verdict == "VERIFIED"
    assert only_run(mission).changed_files == ["data.txt"]
    assert state() == before
    assert git(lab.repository, "status", "--short") == "M data.txt"


@pytest.mark.parametrize(("occurrence", "verdict"), [("last", "VERIFIED"), (None, "INCONCLUSIVE")])
@pytest.mark.once
def test_a_flood_is_cut_and_only_a_provable_match_counts(lab, occurrence, verdict):
    code = f"import sys\nfor _ in range(50): sys.stdout.write(('x' * 99 + '\\n') * 10000)\n{PRINT}"
    read = IN_STDOUT | {"occurrence": occurrence}
    mission = lab.run(code, read=read, budget={"max_log_bytes": 10_000})
    log = only_run(mission).run.stdout
    assert mission.verdict == verdict
    assert log.written_bytes > 50_000_000
    assert store.size(log.sha256) < 11_000


def test_seeds_run_side_by_side_in_fresh_workspaces(lab):
    word = uuid.uuid4().hex
    code = f"""
import os, subprocess, sys
assert not os.path.exists('seen'); open('seen', 'w')
if sys.argv[1] != '8': subprocess.call(['{word}', '-f', 'seen'], executable='tail')
print('accuracy:', int(sys.argv[1]) / 10)
"""
    execution = {"run_argv": ["python", "main.py", "{seed}"], "resources": {"cpus": 0.5}}
    attempt = lab.submit(lab.draft(code, execution=execution, repeats={"seeds": [7, 9, 8]}))
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(lab.finish, attempt)
        try:
            eventually(lambda: len(processes_with(word)) == 2)
        finally:
            for process in processes_with(word):
                process.kill()
        pool.submit(connections.close_all)
    mission = finished.result()
    assert (mission.verdict, mission.claims[0]["values"]) == ("VERIFIED", ["0.7", "0.9", "0.8"])


@pytest.mark.once
def test_the_working_time_budget_spans_repeats(lab, monkeypatch):
    monkeypatch.setattr("missions.execution.BUDGET_GRACE_SECONDS", 0)
    mission = lab.run(
        f"import time; time.sleep(0.5); {PRINT}",
        execution={"timeout_seconds": 1},
        budget={"max_wall_time_seconds": 1},
        repeats={"count": 200},
    )
    assert (mission.verdict, mission.failure_code) == ("INCONCLUSIVE", "WALL_TIME_EXCEEDED")


def test_inputs_are_there_and_read_only(lab):
    (lab.folder / "train.csv").write_text("0.8")
    code = """
print('accuracy:', open('data/train.csv').read())
try: open('data/train.csv', 'w'); exit(1)
except OSError: pass
"""
    mission = lab.run(code, inputs=[{"path": "data/train.csv", "source": "train.csv"}])
    assert mission.verdict == "VERIFIED"


def test_an_input_in_place_of_committed_code_brings_a_caution(lab):
    (lab.folder / "other.py").write_text(PRINT)
    mission = lab.run("exit(1)", inputs=[{"path": "main.py", "source": "other.py"}])
    assert [caution["kind"] for caution in mission.cautions] == ["input_covers_source"]


@pytest.mark.once
def test_a_notebooks_stored_outputs_do_not_count(lab):
    output = {"output_type": "stream", "name": "stdout", "text": "accuracy: 0.8"}
    stored = {"nbformat": 4, "cells": [{"cell_type": "code", "source": "", "outputs": [output]}]}
    mission = lab.run(
        "import shutil; shutil.copy('in.ipynb', 'out.ipynb')",
        files={"in.ipynb": json.dumps(stored)},
        read={"file": "out.ipynb", "pattern": IN_STDOUT["pattern"]},
    )
    assert mission.verdict == "INCONCLUSIVE"
    assert "must execute the notebook" in mission.message


@pytest.mark.parametrize(
    ("code", "files", "place"),
    [
        ("print('accuracy: 0.80')", {}, "main.py, line 1"),
        (
            "from pkg import values; print('accuracy:', values.A)",
            {"pkg/values.py": "\nA = .8"},
            "pkg/values.py, line 2",
        ),
        ("# It gives 0.8\n" + PRINT, {"README.md": "0.8", "unused.py": "A = 0.8"}, None),
    ],
)
@pytest.mark.once
def test_a_literal_in_the_code_that_ran_brings_a_caution(lab, code, files, place):
    mission = lab.run(code, files=files)
    assert mission.verdict == "VERIFIED"
    assert [place in caution["message"] for caution in mission.cautions] == [True] * bool(place)


COPY = "import shutil; shutil.copy('kept/old', 'result.json')"
ROUNDS = "import json; print('accuracy: %.1f' % json.load(open('old.json'))['top'])"
PRINTS_LOGS = "import glob; print('Done'); print(open(glob.glob('*.log')[0]).read())"
READS_DATA = f"open('data.csv'); {PRINT}"


@pytest.mark.parametrize(
    ("code", "files", "read", "kind"),
    [
        (COPY, {"kept/old": RIGHT}, IN_JSON, "output_is_copy"),
        (ROUNDS, {"old.json": '{"top": 0.8123}'}, IN_STDOUT, "stored_result"),
        (PRINTS_LOGS, {"a.log": "loss: 0.7 0.6\naccuracy: 0.8\n"}, IN_STDOUT, "stored_result"),
        (READS_DATA, {"data.csv": "0.1\n0.5\n0.8\n", "b.txt": "0.8"}, IN_STDOUT, None),
        (writes('{"accuracy": %s}')[:-1] + " % (4 / 5))", {"result.json": RIGHT}, IN_JSON, None),
    ],
    ids=["copied", "rounded", "printed", "data that has it by chance", "written afresh"],
)
@pytest.mark.once
def test_a_result_that_stands_in_a_committed_file_brings_a_caution(lab, code, files, read, kind):
    mission = lab.run(code, files=files, read=read)
    assert mission.verdict == "VERIFIED"
    found = [(c["kind"], next(iter(files)) in c["message"]) for c in mission.cautions]
    assert found == [(kind, True)] * bool(kind)

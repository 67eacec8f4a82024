"""The `forge` command, as a process."""

import json
import os
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from django.conf import settings
from uv import find_uv_bin

from missions.models import Mission
from tests.evidence.specs import changed
from tests.evidence.test_store_and_log import path_of
from tests.missions.lab import FORGE, eventually, forge, processes_with

PRINT = "print('accuracy:', 4 / 5)"


def test_the_wheel_runs_the_demo_outside_the_checkout_with_no_set_up(tmp_path):
    uv = [find_uv_bin(), "--quiet"]
    subprocess.run([*uv, "build", "--wheel", "-o", tmp_path, settings.BASE_DIR], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run(
        [*uv, "pip", "install", "--no-deps", "--target", tmp_path / "site", wheel], check=True
    )
    place = {"home": tmp_path / "home", "cwd": tmp_path, "PYTHONPATH": str(tmp_path / "site")}
    where = forge("shell", "-v0", "-c", "import missions; print(missions.__file__)", **place)
    assert where.stdout.startswith(str(tmp_path))

    done = forge("demo", "--json", "--bundle", "demo.zip", **place)

    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "VERIFIED")
    assert json.loads(done.stdout)["cautions"] == []
    assert forge("verify", "demo.zip", **place).returncode == 0
    assert (tmp_path / "home").stat().st_mode & 0o077 == 0


def test_several_specs_give_one_table_junit_and_the_worst_exit_status(lab):
    good = lab.frozen(f"print('half way'); {PRINT}")
    other = changed(good, {"claims.0.expected_value": "15.65"})
    crash = changed(good, {"execution.run_argv": ["false"]})
    paths = [lab.write(spec, f"{n}.json") for n, spec in enumerate([good, other, crash])]

    done = forge("run", *paths, "--junit", lab.folder / "junit.xml")

    rows = [line.split() for line in done.stdout.splitlines()]
    assert done.returncode == 3
    assert rows[0] == ["spec", "claim", "published", "observed", "difference", "result"]
    assert rows[2] == ["[2]", "accuracy", "15.65", "0.8", "-14.8", "differs"]
    assert "half way" in done.stderr
    totals = ElementTree.parse(lab.folder / "junit.xml").getroot().attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("3", "1", "1")
    assert forge("run", paths[1]).returncode == 1


def test_bad_input_exits_2_before_any_mission_exists(lab):
    good = lab.write(lab.draft(PRINT))
    (lab.folder / "bad.yaml").write_text("schema_version: 2\ntitel: x\n")
    for arguments, words in (
        ([good, lab.folder / "bad.yaml"], "bad.yaml: titel: unknown field. Did you mean `title`?"),
        ([lab.folder / "absent.yaml"], "Cannot read"),
        ([good, "--bundle", lab.folder / "no/b.zip"], "folder is missing"),
    ):
        done = forge("run", *arguments)
        assert (done.returncode, words in done.stderr) == (2, True)
    assert not Mission.objects.exists()


def test_a_frozen_spec_runs_from_any_folder(lab, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "frozen.json"
    elsewhere.write_text(forge("freeze", lab.write(lab.draft(PRINT))).stdout)
    assert forge("run", elsewhere).returncode == 0


@pytest.mark.parametrize("backend", ["bubblewrap", "docker"])
def test_ctrl_c_cancels_and_stops_the_sandbox(lab, backend):
    pause = f"287.{len(backend)}"  # names the process
    spec = lab.write(lab.draft(execution={"run_argv": ["sleep", pause]}))
    env = os.environ | {"FORGE_SANDBOX": backend}
    process = subprocess.Popen([FORGE, "run", spec], env=env, start_new_session=True)
    eventually(lambda: processes_with(pause))
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(30) == 3
    assert Mission.objects.get().status == "CANCELLED"
    assert processes_with(pause) == []


def test_with_no_sandbox_forge_refuses_and_names_the_fix(tmp_path):
    done = forge(
        "demo",
        home=tmp_path,
        FORGE_SANDBOX="auto",
        PATH=str(tmp_path),
        DOCKER_HOST=f"unix://{tmp_path}/none",
    )
    assert (done.returncode, "bubblewrap" in done.stderr) == (3, True)


def test_fsck_names_what_is_damaged_or_missing(lab):
    mission = lab.run(f"import os; {PRINT}; print(os.urandom(8).hex())")
    log = mission.tasks.get().operations.get(kind="SANDBOX_RUN").result["run"]["stdout"]["sha256"]
    path_of(mission.bundle_sha256).write_bytes(b"rot")
    path_of(log).unlink()
    done = forge("fsck", "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, list(found["missing"])) == (4, [log])
    assert mission.bundle_sha256 in found["damaged"]
    path_of(mission.bundle_sha256).unlink()

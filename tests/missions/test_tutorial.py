import os
import re
import subprocess
from pathlib import Path

import pytest
from django.conf import settings

from broker.client import Broker
from missions import examples
from tests.images import spare_assembling
from tests.missions.lab import FORGE, commit


@pytest.mark.once
def test_the_tutorials_commands_verify_and_replay_the_packaged_example(lab):
    page = (settings.BASE_DIR / "docs/tutorial.md").read_text()
    _fetching, *blocks = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    example = Path(examples.__file__).with_name("longley")
    files = {
        name: (example / name).read_bytes() for name in ("regress.py", "longley.csv", "note.md")
    }
    commit(lab.folder / "study", files)
    spare_assembling()
    env = {"PAPER": "study/note.md", "SCRIPT": "regress.py"}
    env["PATH"] = os.pathsep.join([str(Path(FORGE).parent), os.environ["PATH"]])

    try:
        done = subprocess.run(
            ["sh", "-ec", "".join(blocks)],
            cwd=lab.folder,
            env=os.environ | env,
            capture_output=True,
            text=True,
        )
    finally:
        Broker(lab.folder / "reviewer/broker", "bubblewrap").stop()

    assert done.returncode == 0, done.stderr
    assert done.stdout.count("VERIFIED: All 8 claims hold") == 4
    assert "8 of 8 numbers are the same as in the bundle; so is the verdict." in done.stdout
    assert "The same in both: pins, packages, machine, numbers." in done.stdout
    assert "Caution" not in done.stdout

import json
import os
import signal
import subprocess
import uuid
import zipfile
from datetime import date

import pytest
from django.conf import settings

from evidence import documents
from evidence.errors import BadInput
from missions import sandbox, sources
from missions.diagnosis import Finding
from missions.drafting import checkouts, commands
from missions.drafting.draft import MAX_TRIALS, draft
from missions.drafting.mending import Mender
from missions.drafting.request import Plan, Request
from missions.models import Draft, Mission
from missions.reach import Reach, quiet
from tests.missions.lab import FORGE, commit, eventually, forge, git, processes_with

PAPER = "Introduction.\fOur estimates: slope 2.331, wage gap 15.65, elasticity 11.91."
PRINTS = "print('slope', 7 / 3.003, 'wage gap', 31.3 / 2, 'elasticity', 23.96 / 2)"


@pytest.fixture
def init(lab):
    def run(files, command="python main.py", progress=quiet, **options):
        commit(lab.repository, files)
        (lab.folder / "paper.txt").write_text(PAPER)
        options = {"repository": "repo", "paper": "paper.txt", "image": lab.image.digest} | options
        request = Request(command=command.split(), **options)
        return draft(request, Reach.terminal(lab.folder), progress)

    return run


@pytest.fixture
def snapshot(transactional_db, tmp_path):
    def opened(files):
        commit(tmp_path / "repo", files)
        return sources.snapshot(
            sources.obtain("repo", "HEAD", Reach.terminal(tmp_path), quiet).source
        )

    return opened


def test_a_trial_is_no_mission_and_its_draft_runs_to_a_verdict(init, lab):
    drafted = init({"main.py": PRINTS})
    assert not Mission.objects.exists()
    assert sandbox.broker().status()["jobs"] == []
    mission = lab.finish(lab.submit(documents.load(drafted.text)))
    assert mission.verdict == "NOT_REPRODUCED"
    outcomes = {claim["name"]: claim["passed"] for claim in mission.claims}
    assert outcomes == {"slope": True, "wage-gap": True, "elasticity": False}


@pytest.mark.parametrize("lost", ["the row", "the list in the file"])
def test_a_deleted_near_miss_is_named_when_frozen(init, lab, lost):
    document = documents.load(init({"main.py": PRINTS}).text)
    del document["claims"][-1]
    if lost == "the row":
        Draft.objects.all().delete()
    else:
        del document["drafted_claims"]
    [removed] = lab.freeze(document).spec.removed_claims
    assert (removed.name, removed.expected_value) == ("elasticity", "11.91")


@pytest.mark.once
def test_only_files_that_the_trial_wrote_are_matched(init):
    code = "open('new.json', 'w').write('{\"wage_gap\": 15.65}')"
    [only] = init({"main.py": code, "old.json": '{"slope": 2.331}'}).claims
    assert (only.claim.read.file, only.claim.read.json_pointer) == ("new.json", "/wage_gap")


@pytest.mark.once
def test_faults_of_path_and_folder_are_mended_one_after_another(init, lab):
    code = f"import tools; open('data.csv'); open('out/result.txt', 'w'); {PRINTS}"
    files = {"code/main.py": code, "code/data.csv": "", "lib/tools.py": ""}
    drafted = init(files, "python code/main.py")
    assert drafted.failure is None
    spec = lab.freeze(documents.load(drafted.text)).spec.execution
    assert (spec.working_directory, spec.run_argv) == ("code", ["python", "main.py"])
    assert (spec.setup_argv[-1], spec.env) == ("out", {"PYTHONPATH": "/workspace/lib"})


@pytest.mark.once
def test_a_change_that_does_not_help_is_undone_and_the_draft_says_what_failed(init):
    drafted = init({"main.py": f"{PRINTS}; open('data/absent.csv')"})
    assert "setup_argv" not in drafted.document["execution"]
    assert "data/absent.csv is missing" in drafted.failure
    assert "# THE TRIAL FAILED." in drafted.text
    assert len(drafted.claims) == 3


@pytest.mark.once
def test_mending_is_bounded(init):
    lines = []
    drafted = init(
        {"main.py": "for n in range(99): open(f'd{n}/x.txt', 'w')"}, progress=lines.append
    )
    assert sum(line.startswith("Trial run") for line in lines) == MAX_TRIALS
    assert "is missing" in drafted.failure


@pytest.mark.once
def test_an_environment_that_cannot_be_built_still_gives_a_draft(init):
    drafted = init({"main.py": PRINTS}, python="2.7")
    assert "could not be built" in drafted.failure
    assert documents.load(drafted.text)["execution"]["environment"]["python"] == "2.7"


@pytest.mark.once
def test_an_archive_its_own_readme_and_an_input_make_a_working_draft(init, lab):
    with zipfile.ZipFile(lab.folder / "artifact.zip", "w") as archive:
        archive.writestr("README.md", "Run `python go.py`. It finds a wage gap of 15.65.")
        archive.writestr("go.py", "print('wage gap', open('data/gap').read())")
    (lab.folder / "gap").write_text("15.651")
    drafted = init({}, "", repository="artifact.zip", paper="README.md", inputs={"data/gap": "gap"})
    assert lab.finish(lab.submit(documents.load(drafted.text))).verdict == "VERIFIED"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"python": "banana"}, "not a Python"),
        ({"packages": ["-e ."]}, "installer option"),
        ({"working_directory": "../up"}, "stay inside"),
        ({"working_directory": "absent"}, "no folder"),
        ({"timeout_seconds": 0}, "timeout_seconds"),
        ({"paper": "absent.pdf"}, "no readable file"),
        ({"repository": "https://me:secret@localhost/x.git"}, "credentials"),
    ],
)
@pytest.mark.once
def test_bad_options_are_refused_by_name(init, options, message):
    with pytest.raises(BadInput, match=message):
        init({"main.py": PRINTS}, **options)


@pytest.mark.parametrize(
    ("kind", "name", "start", "stated", "environment"),
    [
        ("module", "sklearn", {}, {}, {"requirements": ["scikit-learn"], "as_of": "commit"}),
        ("module", "numpy", {"requirements": ["numpy"]}, {}, None),
        ("module", "tkinter", {}, {}, None),
        ("python_2", "", {}, {}, {"python": "2.7"}),
        ("python_2", "", {"python": "3.9"}, {"python": "3.9"}, None),
        ("removed_name", "ix", {}, {}, {"as_of": "commit"}),
        ("removed_name", "ix", {"as_of": "commit"}, {}, {"as_of": "2019-06-02"}),
        ("removed_name", "ix", {}, {"as_of": "today"}, None),
        ("compiler", "", {}, {}, {"compiler": True}),
        ("environment", "", {"as_of": "commit"}, {}, {"as_of": None}),
        (
            "environment",
            "gone",
            {"requirements": ["Gone==1", "six"]},
            {},
            {"requirements": ["six"]},
        ),
        ("download", "", {}, {}, None),
    ],
)
def test_the_environment_is_mended_but_never_against_the_request(
    kind, name, start, stated, environment
):
    mender = Mender(Request("repo", "paper", **stated), ["docs/sklearn.py"], date(2021, 6, 1))
    failure = Finding(kind, name and f"The package index has no package named {name}.", name)
    mend = mender.mend(Plan(["python", "main.py"], ".", [], {}, start), failure)
    assert (mend and mend[0].environment) == environment


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"README.md": "$ python setup.py install\n$ python3 b.py --n 5 # go"},
            "python b.py --n 5",
        ),
        ({"README": "First run python a.py and wait."}, "python a.py"),
        ({"README.md": "`python a.py <DATA>` or\r\n./b.py\r\n"}, "python b.py"),
        ({"README.md": "`Rscript fit.R`", "code/fit.R": ""}, "Rscript fit.R"),
        ({"main.py": ""}, "python main.py"),
        ({"analysis.ipynb": ""}, "analysis.ipynb"),
    ],
)
@pytest.mark.once
def test_a_command_is_suggested_and_said_to_be(snapshot, files, expected):
    with snapshot({"a.py": "", "b.py": "", "setup.py": ""} | files) as opened:
        candidate, notes = commands.suggest(opened, ".")
    assert candidate.argv == expected.split()
    assert candidate.working_directory == ("code" if "code/fit.R" in files else ".")
    assert "No command was given" in notes[0]


@pytest.mark.once
def test_equal_candidates_are_listed_not_guessed_between(snapshot):
    listed = pytest.raises(BadInput, match=r"t1/replicate.py\n  -- python t2/replicate.py")
    with snapshot({"t1/replicate.py": "", "t2/replicate.py": ""}) as opened, listed:
        commands.suggest(opened, ".")


@pytest.mark.once
def test_edits_are_found_without_running_the_checkouts_filters(snapshot, tmp_path):
    root, marker = tmp_path / "repo", tmp_path / "ran"
    files = {"a.py": "1\n", "b.py": "1\n", "crlf.py": "1\n", ".gitattributes": "* filter=x"}
    with snapshot(files | {".gitignore": "ignored.py"}) as opened:
        assert checkouts.uncommitted(root, opened) == []
        for setting in ("filter.x.clean", "core.fsmonitor"):
            git(root, "config", setting, f"touch {marker}; cat")
        edits = {"a.py": b"2\n", "new.py": b"import gone", "ignored.py": b"", "crlf.py": b"1\r\n"}
        for name, content in edits.items():
            (root / name).write_bytes(content)
        assert checkouts.uncommitted(root, opened) == ["a.py", "new.py"]
        assert checkouts.detect_in(opened, ["python", "new.py"], ".").environment.requirements == []
    assert not marker.exists()


@pytest.mark.once
def test_the_command_writes_one_file_that_works_from_anywhere_and_overwrites_none(lab):
    commit(lab.repository, {"main.py": PRINTS})
    (lab.folder / "paper.txt").write_text(PAPER)
    (lab.folder / "specs").mkdir()
    (lab.repository / "main.py").write_text("print('edited')")
    line = ["init", lab.repository, "--paper", "paper.txt", "--image", lab.image.digest, "--json"]
    line += ["-o", "specs/a.yaml", "--", "python", "-u", "main.py"]
    first = forge(*line, cwd=lab.folder)
    assert first.returncode == 0, first.stderr
    answer = json.loads(first.stdout)
    assert [claim["agrees"] for claim in answer["claims"]] == [True, True, False]
    assert "Uncommitted edits will not run: main.py" in answer["warnings"][0]
    assert sorted(os.listdir(lab.repository)) == [".git", "main.py"]
    assert str(lab.folder) not in (lab.folder / "specs/a.yaml").read_text()
    assert forge("run", lab.folder / "specs/a.yaml").returncode == 1

    (lab.folder / "specs/a.yaml").write_text("mine")
    assert forge(*line, cwd=lab.folder).returncode == 2
    assert (lab.folder / "specs/a.yaml").read_text() == "mine"


@pytest.mark.once
def test_ctrl_c_stops_the_sandbox_and_leaves_nothing(lab):
    word = uuid.uuid4().hex
    commit(
        lab.repository, {"main.py": f"import os; os.execvp('tail', ['{word}', '-f', 'main.py'])"}
    )
    sandbox.broker().status()  # keeps the broker alive, as a server would
    line = [FORGE, "init", "repo", "--paper", "paper.txt", "--image", lab.image.digest]
    env = os.environ | {"FORGE_HOME": str(settings.FORGE_HOME)}
    with subprocess.Popen(line, cwd=lab.folder, env=env, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: processes_with(word) or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not processes_with(word)
    assert sandbox.broker().status()["jobs"] == []
    assert not (lab.folder / "forge.yaml").exists()

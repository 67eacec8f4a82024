import json
from pathlib import Path


def test_only_what_the_run_wrote_counts(sandbox, commit):
    source = commit({"out/committed": "1", "emptied/result": "1"})
    result = sandbox.run(
        "cat prepared ~/prepared > out/written; echo 3 > emptied/result; test ! -e never",
        setup="echo 1 | tee prepared ~/prepared out/planted; rm -r emptied",
        source=source,
        outputs=["out/committed", "out/planted", "out/written", "emptied/result", "never/made"],
    )
    assert (result.setup["exit_code"], result.run["exit_code"]) == (0, 0)
    assert result.files == {
        "out/committed": "missing",
        "out/planted": "missing",
        "out/written": b"1\n1\n",
        "emptied/result": b"3\n",
        "never/made": "missing",
    }


def test_a_process_left_by_setup_cannot_write_the_output(sandbox):
    setup = "(for n in {1..500}; do echo 1 > result; sleep 0.01; done) & sleep 0.05"
    result = sandbox.run(["sleep", "0.2"], setup=setup, outputs=["result"])
    assert result.files == {"result": "missing"}


def test_a_failed_setup_ends_the_job(sandbox):
    result = sandbox.run("echo 1 > result", setup="echo why >&2; exit 3", outputs=["result"])
    assert (result.setup["exit_code"], result.stderr) == (3, "why\n")
    assert (result.run, result.outputs) == (None, [])


def test_an_output_must_be_a_plain_file_on_a_plain_path(sandbox, commit):
    files = {"real/result": "1", "swapped": Path("real"), "old": "1", "relinked": Path("old")}
    script = """set -e
ln -s old soft; ln old hard; mkfifo fifo; mkdir folder; ln -s real through
rm swapped; cp -r real swapped; echo 2 > relinked
mkdir locked; echo 3 > locked/result; chmod 0 locked/result locked
"""
    expected = {
        "soft": "link",
        "hard": "link",
        "through/result": "link",
        "swapped/result": "link",
        "fifo": "not_a_file",
        "folder": "not_a_file",
        "data": "input",
        "relinked": b"2\n",
        "locked/result": b"3\n",
    }
    result = sandbox.run(
        script,
        source=commit(files),
        inputs=[{"path": "data", "sha256": sandbox.put(b"1")}],
        outputs=list(expected),
    )
    assert (result.run["exit_code"], result.files) == (0, expected)
    assert "old" not in result.changed_files


def test_outputs_share_one_budget(sandbox):
    script = "printf 123456 | tee a b; printf 1234 > c; truncate -s 1T sparse"
    result = sandbox.run(script, outputs=["a", "b", "c", "sparse"], output_bytes=10)
    assert result.files == {
        "a": b"123456",
        "b": "over_budget",
        "c": b"1234",
        "sparse": "over_budget",
    }


def test_files_that_the_run_wrote_are_kept_as_far_as_they_fit(sandbox, commit):
    result = sandbox.run(
        "for f in a.csv b.csv z.PNG out.png other.txt; do echo 1 > $f; done;"
        "ln -s old.png link.png; head -c 999 /dev/zero > large.png",
        setup="echo 1 > setup.png",
        source=commit({"old.png": "1"}),
        outputs=["out.png"],
        keep={"suffixes": [".png", ".csv"], "max_files": 2, "max_bytes": 100},
    )
    assert [file["path"] for file in result.kept] == ["z.PNG", "a.csv"]


def test_notebooks_lose_their_stored_outputs(sandbox, commit):
    cell = {"cell_type": "code", "source": "x", "execution_count": 1, "outputs": [{"text": "0.9"}]}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4})
    files = {"in-place.ipynb": notebook, "sub/source.ipynb": notebook, "torn.ipynb": notebook[:-1]}
    result = sandbox.run(
        ["cp", "sub/source.ipynb", "copy.ipynb"],
        source=commit(files),
        outputs=["in-place.ipynb", "copy.ipynb", "torn.ipynb"],
        blank_notebooks=True,
    )
    blank = cell | {"execution_count": None, "outputs": []}
    assert json.loads(result.files["in-place.ipynb"])["cells"] == [blank]
    assert json.loads(result.files["copy.ipynb"])["cells"] == [blank]
    assert (result.files["torn.ipynb"], result.changed_files) == ("missing", ["torn.ipynb"])

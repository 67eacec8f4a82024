"""Diffs are applied without Git, so Git is the judge of these."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from evidence.errors import BadInput
from evidence.frozen import parse_spec
from evidence.git_objects import scan
from evidence.patches.applying import apply, unified
from evidence.patches.diffs import changed_lines, parse
from missions.repair.screening import screen
from tests.evidence.specs import SHA, V2, changed
from tests.missions.lab import commit, git

FILES = {
    "main.py": "import lib\nvalue = lib.compute()\nprint('score', value)\n",
    "src/lib.py": "def compute():\n    return xrange(4)\n# once 0.80\n",
    "src/cut.py": "CUT = old(0.8)\n",
    "src/data.bin": b"\0\1",
    "other.py": "x = 1\n",
}
SPEC = parse_spec(
    changed(
        V2,
        {
            "mode": "repair",
            "inputs": [{"path": "src/train.csv", "sha256": SHA}],
            "change_budget": {
                "allowed_paths": ["src", "main.py"],
                "max_files": 2,
                "max_changed_lines": 8,
            },
            "claims.0.read": {"file": "src/out.txt", "pattern": r"score (\S+)"},
        },
    )
)


@contextmanager
def snapshot_of(folder):
    with tempfile.TemporaryFile() as pack:
        command = ["git", "-C", folder, "pack-objects", "-q", "--revs", "--stdout", "--window=0"]
        subprocess.run(command, input=b"HEAD", stdout=pack, check=True)
        pack.seek(0)
        yield scan(pack, git(folder, "rev-parse", "HEAD"))


def diff_after(folder, script, *options):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    git(folder, "add", "-A")
    command = ["git", "-C", folder, "diff", "--cached", *options]
    return subprocess.run(command, capture_output=True, check=True).stdout


def tree_of(candidate):
    return candidate.objects[candidate.commit_sha][1][5:45].decode()


@pytest.fixture
def base(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/link").symlink_to("../other.py")
    commit(tmp_path, FILES)
    with snapshot_of(tmp_path) as snapshot:
        yield snapshot


def screened(snapshot, patch, after_other_number=False):
    return screen(SPEC, snapshot, patch, after_other_number=after_other_number)


contents = st.lists(st.sampled_from(["a", "b", "", "-- c", "+d", "@@ e", "é"]), max_size=9).flatmap(
    lambda lines: st.sampled_from(["\n".join(lines), "\n".join([*lines, ""])])
)
trees = st.dictionaries(
    st.sampled_from(["a", "a.b", "d/x", "d/e/y z", "d.ü"]), contents, max_size=3
)


@hypothesis_settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(trees, trees, st.sampled_from(["-U0", "-U1", "-U3"]))
def test_any_diff_from_git_gives_the_tree_that_git_has(before, after, context):
    assume(before != after)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commit(folder, before)
        with snapshot_of(folder) as snapshot:
            git(folder, "rm", "-qr", "--ignore-unmatch", ".")
            commit(folder, after)
            patch = subprocess.check_output(["git", "-C", name, "diff", context, "HEAD~", "HEAD"])
            assert tree_of(apply(snapshot, patch)) == git(folder, "rev-parse", "HEAD^{tree}")


@hypothesis_settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_mangled_diff_is_refused_or_changes_no_more_than_it_shows(base, data):
    patch = unified("main.py", "main.py", FILES["main.py"], "import lib\nnew\nprint(1)").encode()
    at = data.draw(st.integers(0, len(patch)))
    junk = data.draw(st.sampled_from([b"", b"\n", b"+", b"-", b"9", b"/", b'"', b"\\", b"\xff"]))
    patch = patch[:at] + junk + patch[at + data.draw(st.integers(0, 12)) :]
    with suppress(BadInput):
        (change,) = apply(base, patch).changes
        added = set(change.after.splitlines()) - set(change.before.splitlines())
        assert all(b"\n+" + line in patch for line in added)
        assert len(added) <= changed_lines(parse(patch))


@pytest.mark.parametrize(
    "resave",
    [
        lambda patch: patch.replace(b"\n", b"\r\n"),
        lambda patch: b"\xef\xbb\xbf" + patch.rstrip(b"\n"),
        lambda patch: (
            b"From: A <a@example.org>\nSubject: Mend\n\n- a list\n---\n" + patch + b"-- \n2.39\n\n"
        ),
        lambda patch: patch[patch.index(b"--- ") :].replace(b" a/", b" ").replace(b" b/", b" "),
        lambda patch: patch.replace(b"@@ -1,3 +1,3", b"@@ -7,3 +7,3"),
        lambda patch: b"```diff\n" + patch + b"```\n",
    ],
    ids=range(6),
)
def test_a_diff_as_people_save_it_gives_the_same_tree(base, tmp_path, resave):
    patch = diff_after(tmp_path, "sed -i s/xrange/range/ src/lib.py")
    assert tree_of(apply(base, resave(patch))) == git(tmp_path, "write-tree")


def test_a_file_keeps_its_line_endings_and_its_mode(tmp_path):
    (tmp_path / "run").write_bytes(b"a\r\nb\xe9\r\n")
    os.chmod(tmp_path / "run", 0o755)
    commit(tmp_path, {})
    with snapshot_of(tmp_path) as snapshot:
        patch = diff_after(tmp_path, "sed -i s/a/c/ run")
        for form in (patch, patch.replace(b"\r", b"")):
            assert tree_of(apply(snapshot, form)) == git(tmp_path, "write-tree")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo y >> other.py", "other.py is outside change_budget.allowed_paths"),
        ("mkdir srcs; echo y > srcs/a", "outside"),
        ("git mv src/lib.py lib.py", "lib.py is outside"),
        ("git mv other.py src/other.py", "other.py is outside"),
        ("touch src/a src/b src/c; echo 2 > src/b; echo 3 > src/c", "max_files is 2"),
        ("seq 9 > src/a", "max_changed_lines is 8"),
        ("ln -s /etc src/new", "symlink"),
        ("ln -sf lib.py src/link", "symlink"),
        ("chmod +x main.py", "mode"),
        ("printf '\\0\\2' > src/data.bin", "binary"),
        ("printf 'a\\rb\\n' > src/a", "invisible"),
        ("echo score > src/out.txt", "declared output"),
        ("echo 5 > src/train.csv", "pins other content"),
        ("sed -i 's/xrange(4)/0.80/' src/lib.py", "writes the expected value"),
        ("sed -i 's/xrange(4)/8.01e-1/; /once/d' src/lib.py", "writes the expected value"),
    ],
)
def test_a_diff_out_of_bounds_is_refused_by_cause(base, tmp_path, script, words):
    for options in ((), ("--binary",)):
        with pytest.raises(BadInput, match=words):
            screened(base, diff_after(tmp_path, script, *options))
        script = ":"


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        (unified(None, "src/../x", "", "a\n"), "stay inside"),
        (unified(None, "src/.GIT/config", "", "a\n"), ".git"),
        (unified(None, "src/link/x", "", "a\n"), "not a folder"),
        (unified(None, "src", "", "a\n"), "is a folder"),
        (unified(None, "main.py", "", "a\n"), "exists already"),
        (unified("src/link", "src/link", "../other.py", "x"), "symlink"),
        (unified("src/no.py", "src/no.py", "a\n", "b\n"), "has no file"),
        (unified("main.py", "main.py", "a\n", "b\n"), "does not apply"),
        (unified(None, "src/a", "", "a\n") * 2, "twice"),
        (unified(None, "src/a", "", "a\n") + "+b\n", "outside its hunks"),
        ("Please mend it.", "not a unified diff"),
    ],
    ids=range(11),
)
def test_a_handmade_diff_that_cannot_apply_is_refused_by_cause(base, patch, words):
    with pytest.raises(BadInput, match=words):
        screened(base, patch.encode())


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("sed -i s/xrange/range/ src/lib.py; echo 'V = 2' > src/version.py", None),
        ("git mv src/lib.py src/library.py", None),
        ("sed -i s/print/write/ main.py", "a line of main.py"),
        ("sed -i 's/import lib/from src import lib/' main.py", "main.py, a file"),
        ("sed -i s/old/new/ src/cut.py", "holds 0.8"),
    ],
)
def test_risk_is_high_near_the_reported_number_and_says_why(base, tmp_path, script, words):
    patch = diff_after(tmp_path, script)
    shutil.rmtree(tmp_path / ".git")
    assert [words in risk for risk in screened(base, patch).risks] == [True] * bool(words)
    assert "another number" in screened(base, patch, after_other_number=True).risks[0]


def test_a_loose_claim_raises_the_risk_of_numbers_that_it_cannot_refuse(base):
    claim = {"comparator": "gte", "expected_value": "2.5", "tolerance": "0.5"}
    spec = parse_spec(changed(SPEC.model_dump(), {f"claims.0.{k}": v for k, v in claim.items()}))
    for line, risks in (("round(x, 2)  # Python 3", 2), ("x = 2.9", 1), ("x = 0.1", 0)):
        patch = unified(None, "src/a.py", "", line).encode()
        assert len(screen(spec, base, patch, after_other_number=False).risks) == risks
    with pytest.raises(BadInput, match="writes the expected value"):
        screen(spec, base, unified(None, "src/a.py", "", "2.5").encode(), after_other_number=False)


def test_a_series_of_mails_is_one_diff(base, tmp_path):
    commit(tmp_path, {"src/a": "1\n"})
    commit(tmp_path, {"src/b": "2\n"})
    mails = git(tmp_path, "format-patch", "-2", "--stdout").encode()
    assert tree_of(apply(base, mails)) == git(tmp_path, "rev-parse", "HEAD^{tree}")

import hashlib
import os
import subprocess
from pathlib import Path

import pytest

from tests.broker.harness import eventually, git, repository


def test_exactly_the_commit_runs(sandbox, commit):
    attributes = (
        "hidden export-ignore\nlines text eol=crlf ident\nwide working-tree-encoding=UTF-16LE\n"
    )
    files = {
        ".gitattributes": attributes,
        "hidden": "hidden\n",
        "lines": "$Id$\n",
        "wide": "narrow\n",
        "link": Path("hidden"),
        "tools/run": "#!/bin/bash\ncat hidden lines wide; readlink link; ls\n",
    }
    source = commit(files)
    expected = "hidden\n$Id$\nnarrow\nhidden\nhidden\nlines\nlink\ntools\nwide\n"
    result = sandbox.run(["tools/run"], source=source)
    assert (result.stdout, result.commit_sha) == (expected, source["commit_sha"])
    assert result.changed_files == []


def test_a_large_file_is_checked_out_whole(plain, tmp_path):
    text = "$Id$\r\n" * 1_500_000
    source = plain.source(repository(tmp_path, {"large": text, ".gitattributes": "* text ident"}))
    printed = plain.output_of(["sha256sum", "large"], source=source)
    assert printed.startswith(hashlib.sha256(text.encode()).hexdigest())


def test_git_works_inside_with_submodules(sandbox, tmp_path):
    library = repository(tmp_path / "library", {"code": "library\n"})
    paper = repository(tmp_path / "paper", {"main": "paper\n"})
    pinned = git(library, "rev-parse", "HEAD")
    git(paper, "update-index", "--add", "--cacheinfo", f"160000,{pinned},vendor/library")
    git(paper, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor/absent")
    git(paper, "commit", "-m", "Add a library")
    source = sandbox.source(paper, library)
    script = """set -e
git rev-parse HEAD; git log --format=%s; git status --porcelain; git describe --always --dirty
git -C vendor/library rev-parse HEAD; cat vendor/library/code; echo more >> vendor/library/code
"""
    result = sandbox.run(script, source=source)
    commit = source["commit_sha"]
    assert result.stdout.splitlines() == [commit, "Add a library", commit[:7], pinned, "library"]
    assert result.changed_files == ["vendor/library/code"]


def test_changed_files_are_listed_and_the_next_job_starts_afresh(sandbox, commit):
    names = ["edited", "disguised", "deleted", "touched", "rewritten", "mode", "folder/moved"]
    files = dict.fromkeys(names, "one\n") | {"link": Path("edited")}
    source = commit(files)
    script = """set -e
echo two > edited; rm deleted; touch touched; echo one > rewritten; chmod +x mode; echo > new
cp -p disguised /tmp/time; echo two > disguised; touch -r /tmp/time disguised
python -c 'import os; os.rename("folder", "other")'; ln -sfn mode link; echo > ~/left
"""
    result = sandbox.run(script, source=source)
    assert result.run["exit_code"] == 0
    assert result.changed_files == [
        "deleted",
        "disguised",
        "edited",
        "folder/moved",
        "link",
        "mode",
    ]
    assert sandbox.output_of("git status --porcelain; ls ~; ls /tmp", source=source) == ""


def test_only_a_large_commit_under_root_is_overlaid(sandbox, commit, request):
    overlaid = {"large", f"{sandbox.backend}-root"} <= set(request.node.callspec.params.values())
    mounts = sandbox.output_of("grep ' /workspace ' /proc/self/mountinfo", source=commit({}))
    assert ("redirect_dir=on" in mounts) == overlaid
    eventually(lambda: not os.listdir(sandbox.folder / "work"))
    assert f"{sandbox.home}/" not in Path("/proc/self/mountinfo").read_text()


@pytest.mark.parametrize(
    ("script", "changed", "kept"),
    [
        ("rm -r a/b", ["a/b/c/deep.csv", "a/b/mid.csv"], []),
        ("rm -r a/b; mkdir -p a/b/c; echo 1 > a/b/mid.csv", ["a/b/c/deep.csv"], ["a/b/mid.csv"]),
        ("rm -r a/b/c; ln -s ../../z a/b/c", ["a/b/c/deep.csv"], []),
        ("rm -r z; rename a/b/c z", ["a/b/c/deep.csv", "z/deep.csv"], ["z/deep.csv"]),
        (
            "rename a b; rename b a; ln z/deep.csv same; echo 3 > same; rm same",
            ["z/deep.csv"],
            ["z/deep.csv"],
        ),
    ],
    ids=["deleted", "made again", "now a link", "moved over another", "edited by a second name"],
)
def test_changes_to_folders_are_seen(sandbox, commit, script, changed, kept):
    rename = "rename() { python -Sc 'import os, sys; os.rename(*sys.argv[1:])' $@; }"
    result = sandbox.run(
        f"set -e; {rename}; {script}",
        source=commit({"a/b/c/deep.csv": "1\n", "a/b/mid.csv": "1\n", "z/deep.csv": "2\n"}),
        keep={"suffixes": [".csv"], "max_files": 9, "max_bytes": 99},
    )
    assert (result.run["exit_code"], result.changed_files) == (0, changed)
    assert list(result.files) == kept


def test_only_what_is_added_to_the_commit_counts_toward_the_disk_limit(sandbox, commit):
    source = commit({"data/large": "x" * (3 << 20)})
    within = "touch data/large; echo >> data/large; exec 3< data/large; rm data/large"
    assert sandbox.run(within, source=source, disk_mb=1).run["stopped_by"] is None
    beyond = "exec 3> f; rm f; head -c 600K data/large | tee data/more >&3; sleep 60"
    assert sandbox.run(beyond, source=source, disk_mb=1).run["stopped_by"] == "disk"


def test_the_working_directory_may_lie_below_the_root(sandbox, tmp_path):
    source = sandbox.source(repository(tmp_path, {"a/b/file": ""}))
    assert sandbox.output_of(["pwd"], source=source, working_directory="a/b") == "/workspace/a/b\n"


@pytest.mark.parametrize("directory", ["absent", "file", "outside", "../"])
def test_a_working_directory_outside_the_workspace_is_refused(sandbox, tmp_path, directory):
    source = sandbox.source(repository(tmp_path, {"file": "", "outside": Path("/tmp")}))
    result = sandbox.run(["true"], source=source, working_directory=directory)
    assert (directory in result.refused, result.run) == (True, None)


def test_inputs_are_read_only_and_cover_tracked_files(sandbox, commit):
    source = commit({"tracked": "old\n"})
    inputs = [{"path": path, "sha256": sandbox.put(b"data\n")} for path in ("tracked", "a/b, c")]
    script = "echo x >> tracked; rm -f a/b*; cat tracked a/b*; echo > a/beside"
    result = sandbox.run(script, source=source, inputs=inputs)
    assert (result.stdout, result.run["exit_code"]) == ("data\ndata\n", 0)
    assert (result.inputs, result.changed_files) == (inputs, [])


def test_an_input_behind_a_link_is_refused(sandbox, tmp_path):
    inputs = [{"path": "data/file", "sha256": sandbox.put(b"data\n")}]
    result = sandbox.run(["true"], setup=f"mv data old; ln -s {tmp_path} data", inputs=inputs)
    assert "behind a link" in result.refused
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("names", [[".."], [".git"], [".GIT"], ["twice", "twice"]], ids=str)
def test_an_unsafe_tree_is_refused(plain, tmp_path, names):
    folder = repository(tmp_path, {"config": "text"})
    inner = bytes.fromhex(git(folder, "rev-parse", "HEAD^{tree}"))
    tree = subprocess.check_output(
        ["git", "-C", folder, "hash-object", "-w", "-t", "tree", "--literally", "--stdin"],
        input=b"".join(b"40000 %s\0%s" % (name.encode(), inner) for name in names),
    )
    git(
        folder, "update-ref", "HEAD", git(folder, "commit-tree", "-m", "Odd", tree.decode().strip())
    )
    result = plain.run(["true"], source=plain.source(folder))
    assert ("unsafe or repeated path" in result.refused, result.run) == (True, None)


def test_a_pack_without_the_commit_or_cut_short_is_refused(plain, tmp_path):
    source = plain.source(repository(tmp_path, {"file": "text"}))
    other = source | {"commit_sha": "1" * 40}
    cut = source | {"pack_sha256": plain.put(plain.blobs[source["pack_sha256"]][:-30])}
    assert "does not hold commit" in plain.run(["true"], source=other).refused
    assert "cannot be checked out" in plain.run(["true"], source=cut).refused

import hashlib
import io
import os
import shutil
import tarfile
import zipfile
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from evidence import store
from evidence.errors import BadInput
from evidence.git_objects import BadPack, Snapshot, scan
from missions import sources
from missions.reach import Reach, quiet
from missions.sources import packing
from tests.missions.lab import commit, git
from tests.missions.web import serving, serving_git

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.once]
READS = "print('accuracy:', open({!r}).read())"


def obtain(location, revision="HEAD", reach=None):
    return sources.obtain(str(location), revision, reach or Reach.terminal(), quiet)


def files_of(source):
    with sources.snapshot(source) as snapshot:
        return {
            path: (entry.mode, snapshot.content(path)) for path, entry in snapshot.files.items()
        }


def test_a_packed_history_gives_exactly_the_commits_files(tmp_path):
    large = os.urandom(3 << 20)
    first = commit(tmp_path, {"a/b/ü.txt": "one", "large": large, "empty": ""})
    commit(tmp_path, {"a/b/ü.txt": "two", "large": large + b"more"})
    git(tmp_path, "gc", "-q", "--aggressive")
    git(tmp_path, "replace", first, "HEAD")
    found = {
        path: content for path, (_, content) in files_of(obtain(tmp_path, first).source).items()
    }
    assert found == {"a/b/ü.txt": b"one", "large": large, "empty": b""}


def test_a_large_commit_of_loose_objects_runs_or_is_refused_if_one_is_gone(lab, monkeypatch):
    monkeypatch.setattr(packing, "COMPRESS_UP_TO", 0)
    files = {"value": "0.8", "empty": "", "a/large": os.urandom(3 << 20)}
    assert lab.run(READS.format("value"), files=files).verdict == "VERIFIED"
    commit(folder := lab.folder / "broken", {"gone": "text"})
    oid = git(folder, "rev-parse", "HEAD:gone")
    (folder / ".git/objects" / oid[:2] / oid[2:]).unlink()
    with pytest.raises(BadInput, match=oid):
        obtain(folder)


@hypothesis_settings(max_examples=200, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_changed_pack_never_gives_other_files(tmp_path, data):
    if not (tmp_path / ".git").exists():
        commit(tmp_path, {"a/b.txt": "one", "c.txt": "two"})
    source = obtain(tmp_path, (tmp_path / ".git/refs/heads/main").read_text().strip()).source
    pack = bytearray(store.read_bytes(source.pack_sha256))
    at = data.draw(st.integers(0, len(pack) - 1))
    pack[at : at + data.draw(st.integers(0, 2))] = data.draw(st.binary(max_size=2))
    with suppress(BadInput):
        snapshot = scan(io.BytesIO(pack), source.commit_sha)
        assert {p: snapshot.content(p) for p in snapshot.files} == {
            "a/b.txt": b"one",
            "c.txt": b"two",
        }


def test_nothing_that_the_repository_configures_runs_on_the_host(lab):
    draft = lab.draft(READS.format("data"), files={".gitattributes": "* filter=x", "data": "0.8"})
    touch = f"touch {lab.folder}/ran"
    for name in (
        "filter.x.smudge",
        "filter.x.clean",
        "core.fsmonitor",
        "uploadpack.packObjectsHook",
    ):
        git(lab.repository, "config", name, touch)
    for hook in ("post-checkout", "reference-transaction"):
        (lab.repository / ".git/hooks" / hook).write_text(f"#!/bin/sh\n{touch}\n")
        (lab.repository / ".git/hooks" / hook).chmod(0o755)
    assert lab.finish(lab.submit(draft)).verdict == "VERIFIED"
    assert not (lab.folder / "ran").exists()


def test_a_stored_commit_cannot_be_credited_to_another_repository(tmp_path):
    sha = commit(tmp_path / "real", {"a": "1"})
    commit(tmp_path / "famous", {"b": "2"})
    obtain(tmp_path / "real", sha)
    with pytest.raises(BadInput, match="has no commit"):
        obtain(tmp_path / "famous", sha)
    shutil.rmtree(tmp_path / "real")
    assert obtain(tmp_path / "real", sha).source_id == sha


def test_a_remote_commit_is_fetched_once(tmp_path):
    old = commit(tmp_path / "r", {"a": "1"})
    new = commit(tmp_path / "r", {"a": "2"})
    with serving_git(tmp_path) as (address, asked):
        assert obtain(f"{address}/r").source_id == new
        assert files_of(obtain(f"{address}/r", old).source)["a"][1] == b"1"
        asked.clear()
        obtain(f"{address}/r", old)
        assert asked == []
        with pytest.raises(BadInput, match="no commit, branch or tag nothing"):
            obtain(f"{address}/r", "nothing")
        with pytest.raises(BadInput, match="could not be fetched"):
            obtain(f"{address}/absent")


def test_the_server_uses_its_ssh_key_only_for_listed_hosts(tmp_path, monkeypatch, settings):
    sha = commit(tmp_path / "r", {"a": "1"})
    (tmp_path / "ssh").write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))
    address = f"git@127.0.0.1:{tmp_path}/r"
    assert obtain(address).source_id == sha
    with pytest.raises(BadInput, match="ssh key"):
        obtain(address, reach=Reach.server())
    settings.FORGE_FETCH_ALLOW = ["127.0.0.1"]
    assert obtain(address, reach=Reach.server()).source_id == sha


def test_the_server_reaches_no_private_address_and_no_other_transport(tmp_path, settings):
    sha = commit(tmp_path / "r", {"a": "1"})
    with serving_git(tmp_path) as (address, asked):
        port = address.rpartition(":")[2]
        for url in (
            f"{address}/r",
            f"https://localhost:{port}/r",
            f"ssh://127.0.0.1:{port}/r",
            f"git://127.0.0.1:{port}/r",
            f"ext::touch {tmp_path}/ran",
            f"ssh://-oProxyCommand=touch${{IFS}}{tmp_path}/ran/r",
            f"{address}/r.zip",
        ):
            with pytest.raises(BadInput):
                obtain(url, reach=Reach.server())
        assert asked == []
        assert not (tmp_path / "ran").exists()
        settings.FORGE_FETCH_ALLOW = ["localhost"]
        assert obtain(f"http://localhost:{port}/r", reach=Reach.server()).source_id == sha


def with_submodule(lab):
    commit(lab.folder / "library", {"value": "0.8"})
    commit(lab.repository, {})
    git(lab.repository, "submodule", "add", "-q", "../library", "vendor/library")
    draft = lab.draft(READS.format("vendor/library/value"))
    commit(lab.folder / "library", {"value": "0.1"})
    return draft


def test_submodules_run_at_their_pinned_commits(lab):
    assert lab.finish(lab.submit(with_submodule(lab))).verdict == "VERIFIED"


def test_a_remote_repositorys_submodule_comes_from_beside_it(lab):
    with_submodule(lab)
    with serving_git(lab.folder) as (address, _):
        source = obtain(f"{address}/repo").source
    assert files_of(source)["vendor/library/value"][1] == b"0.8"


def test_a_submodule_that_is_out_of_reach_is_named(lab):
    with_submodule(lab)
    git(lab.folder, "clone", "-q", "repo", "clone")
    shutil.rmtree(lab.folder / "library")
    with pytest.raises(BadInput, match="submodule vendor/library"):
        obtain(lab.folder / "clone")


def test_a_pack_that_lacks_a_declared_submodule_is_not_the_commit(lab):
    with_submodule(lab)
    source = obtain(lab.repository).source
    with sources.snapshot(source) as snapshot:
        inner = git(lab.repository, "rev-parse", "HEAD:vendor/library")
        index = {oid: stored for oid, stored in snapshot.index.items() if oid != inner}
        with pytest.raises(BadPack, match="lacks the submodule"):
            list(Snapshot(snapshot.pack, index, source.commit_sha).files)


def test_lfs_content_runs_or_is_refused_by_name(lab):
    content = b"0.8000000 "
    oid = hashlib.sha256(content).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 10\n"
    draft = lab.draft(READS.format("weights.bin"), files={"weights.bin": pointer})
    with pytest.raises(BadInput, match=r"weights\.bin is kept in Git LFS"):
        lab.submit(draft)
    kept = lab.repository / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid
    kept.parent.mkdir(parents=True)
    kept.write_bytes(content)
    assert lab.finish(lab.submit(draft)).verdict == "VERIFIED"


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, mode, content in entries:
            info = zipfile.ZipInfo(name, (2019, 5, 1, 0, 0, 0))
            info.external_attr = mode << 16
            archive.writestr(info, content)
    return file.getvalue()


def test_the_same_files_give_the_same_commit_however_they_were_packed(tmp_path):
    entries = [
        ("run.sh", 0o100755, b"echo"),
        ("d/é x", 0o100644, b"1\r\n"),
        ("l", 0o120777, b"run.sh"),
    ]
    clutter = [("__MACOSX/._x", 0o100644, b""), ("code/.git/config", 0o100644, b"")]
    archive = zipped([(f"code/{name}", *rest) for name, *rest in entries] + clutter)
    with tarfile.open(tmp_path / "code.tar.gz", "w:gz") as tar:
        for name, mode, content in reversed(entries):
            info = tarfile.TarInfo(f"./{name}")
            info.mode, info.size = mode & 0o777, len(content)
            if mode == 0o120777:
                info.type, info.linkname, info.size = tarfile.SYMTYPE, content.decode(), 0
            tar.addfile(info, io.BytesIO(content))

    with serving({"/code.zip": archive}) as (address, _):
        origin = obtain(f"{address}/code.zip")
    assert origin.archive_sha256 == hashlib.sha256(archive).hexdigest()
    assert origin.source.committed_at.year == 2019
    assert obtain(tmp_path / "code.tar.gz").source_id == origin.source_id
    assert files_of(origin.source) == {
        "run.sh": ("100755", b"echo"),
        "d/é x": ("100644", b"1\r\n"),
        "l": ("120000", b"run.sh"),
    }


def test_an_archives_empty_folders_are_kept(tmp_path):
    entries = [("a/", 0o40755, b""), ("a/run.py", 0o100644, b""), ("a/out/", 0o40755, b"")]
    (tmp_path / "code.zip").write_bytes(zipped(entries))
    assert set(files_of(obtain(tmp_path / "code.zip").source)) == {"run.py", "out/.gitkeep"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zipped([("../x", 0o100644, b"")]), "escapes"),
        (zipped([("a", 0o120777, b"/tmp"), ("a/x", 0o100644, b"")]), "both a file and a folder"),
        (zipped([]), "no files"),
        (zipped([("a", 0o100644, b"x" * 500)])[:300], "not a whole"),
        (b"<html>Not found</html>", "not a whole"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused_by_cause(tmp_path, content, words):
    (tmp_path / "code.zip").write_bytes(content)
    with pytest.raises(BadInput, match=words):
        obtain(tmp_path / "code.zip")

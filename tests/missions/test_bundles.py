import hashlib
import io
import json
import re
import shutil
import socket
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evidence import store
from evidence.bundle import container, signing
from evidence.bundle.container import Member
from evidence.bundle.errors import Altered
from evidence.bundle.verification import verify
from evidence.errors import BadInput, Refusal, Unavailable
from evidence.readers import patterns
from missions import bundles, judging, sealing
from missions.models import Operation, Paper
from tests.missions.lab import IN_JSON, commit, forge, git
from tests.missions.web import serving

PRINT = "print('accuracy:', 4 / 5)"
FIXTURE = Path(__file__).with_name("fixtures") / "format-1.zip"
KEY = FIXTURE.with_suffix(".key")


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


MEMBERS = members_of(FIXTURE)


def zipped(pairs):
    file = io.BytesIO()
    with (
        warnings.catch_warnings(action="ignore"),
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, content in pairs:
            archive.writestr(name, content)
    return file


def checked(file):
    return verify(file, {KEY.read_text().strip()})


def resigned(changes):
    """What a forger can make: any members, soundly signed with a key of their own."""
    file = io.BytesIO()
    members = {name: data for name, data in (MEMBERS | changes).items() if name != signing.MANIFEST}
    container.write(
        file,
        [Member.of(*pair) for pair in members.items()],
        "VERIFIED",
        Ed25519PrivateKey.generate(),
    )
    return file


def test_a_format_1_bundle_verifies_with_no_set_up_and_no_django(tmp_path):
    done = forge(
        "verify",
        FIXTURE,
        "--trust",
        KEY,
        "--json",
        home=tmp_path / "none",
        PYTHONPROFILEIMPORTTIME="1",
    )
    answer = json.loads(done.stdout)
    assert (done.returncode, answer["verdict"], answer["signer"]["trusted"]) == (
        0,
        "VERIFIED",
        True,
    )
    assert {"bundle:commit", "bundle:gate"} <= {check["name"] for check in answer["checks"]}
    assert "django" not in done.stderr
    assert not (tmp_path / "none").exists()


def test_a_strangers_bundle_exits_5_and_never_says_verified():
    done = forge("verify", FIXTURE)
    assert done.returncode == 5
    assert signing.fingerprint(KEY.read_text().strip()) in done.stdout
    assert "--trust" in done.stdout
    assert "VERIFIED" not in done.stdout
    assert json.loads(forge("verify", FIXTURE, "--json").stdout)["verdict"] is None


def test_repacking_alone_changes_nothing():
    assert checked(zipped(reversed(MEMBERS.items()))).exit_status == 0


@hypothesis_settings(max_examples=400)
@given(st.sampled_from(sorted(MEMBERS)), st.data())
def test_any_change_to_any_member_is_caught_and_named(name, data):
    content = MEMBERS[name]
    at = data.draw(st.integers(0, len(content)))
    changed = (
        content[:at]
        + data.draw(st.binary(max_size=3))
        + content[at + data.draw(st.integers(0, 3)) :]
    )
    if changed != content:
        with pytest.raises(Altered, match=re.escape(name)):
            checked(zipped((MEMBERS | {name: changed}).items()))


@hypothesis_settings(max_examples=400)
@given(st.data())
def test_damage_anywhere_in_the_file_is_refused_or_touches_no_member(data):
    whole = bytearray(FIXTURE.read_bytes())
    whole[-data.draw(st.integers(1, 1500) | st.integers(1, len(whole)))] ^= data.draw(
        st.integers(1, 255)
    )
    try:
        checked(io.BytesIO(whole))
    except Refusal:
        return
    assert members_of(io.BytesIO(whole)) == MEMBERS


@pytest.mark.parametrize("name", sorted(MEMBERS))
def test_a_missing_or_repeated_member_is_named(name):
    with pytest.raises(Altered, match=f"{name} is missing"):
        checked(zipped(pair for pair in MEMBERS.items() if pair[0] != name))
    with pytest.raises(Altered, match=f"{name} is repeated"):
        checked(zipped([*MEMBERS.items(), (name, MEMBERS[name])]))


def test_an_added_member_exits_4(tmp_path):
    (tmp_path / "b.zip").write_bytes(zipped([*MEMBERS.items(), ("extra\x1b.txt", b"")]).getvalue())
    done = forge("verify", tmp_path / "b.zip", "--trust", KEY)
    assert (done.returncode, done.stderr) == (4, "ALTERED: extra�.txt was added.\n")


def test_unsafe_cut_and_newer_files_are_refused_in_words(monkeypatch):
    monkeypatch.setattr(container, "FREE_EXPANSION", 1 << 20)
    with monkeypatch.context() as patch:
        patch.setattr(signing, "FORMAT", 2)
        newer = resigned({})
    for file, words in (
        (zipped([*MEMBERS.items(), ("../escape", b"")]), "escapes"),
        (zipped([*MEMBERS.items(), ("/etc/escape", b"")]), "escapes"),
        (zipped([*MEMBERS.items(), ("bomb", bytes(8 << 20))]), "expands"),
        (io.BytesIO(FIXTURE.read_bytes()[:-100]), "cut short"),
        (zipped([("a.txt", b"")]), "not a Forge bundle"),
        (newer, "format 2.*Upgrade"),
    ):
        with pytest.raises(BadInput, match=words):
            checked(file)


@pytest.mark.once
def test_a_signature_does_not_excuse_evidence_that_gives_another_result(lab):
    def swapped(name, content):
        old, new = (hashlib.sha256(data).hexdigest().encode() for data in (MEMBERS[name], content))
        return resigned({name: content, "record.json": MEMBERS["record.json"].replace(old, new)})

    other_pack = store.read_bytes(lab.freeze(lab.draft()).source.pack_sha256)
    assert checked(resigned({})).exit_status == 5
    for file, words in (
        (swapped("runs/1/stdout.log", b"R-squared: 0.5\n"), "gives NOT_REPRODUCED"),
        (swapped("source.pack", other_pack), "does not give commit"),
        (resigned({"spec.json": MEMBERS["spec.json"].replace(b"0.995", b"0.996")}), "not the spec"),
        (
            resigned(
                {
                    "record.json": MEMBERS["record.json"].replace(
                        b'"exit_code": 0', b'"exit_code": 1'
                    )
                }
            ),
            "gives INCONCLUSIVE",
        ),
        (resigned({"record.json": b"{}"}), "record.json is not valid"),
        (
            resigned(
                {
                    "result.json": re.sub(
                        rb'"difference": "[^"]*"', b'"difference": "x"', MEMBERS["result.json"]
                    )
                }
            ),
            "result.json",
        ),
    ):
        with pytest.raises(Altered, match=words):
            checked(file)


def test_a_pattern_that_runs_out_of_time_here_is_not_called_tampering(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0)
    with pytest.raises(Unavailable, match="could not be rechecked"):
        checked(io.BytesIO(FIXTURE.read_bytes()))


def test_the_manuals_recipes_check_a_bundle_without_forge(tmp_path):
    shutil.copy(FIXTURE, tmp_path / "bundle.zip")
    shutil.copy(KEY, tmp_path / "signer.key")
    manual = (settings.BASE_DIR / "docs/bundles.md").read_text()
    printed = [
        subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout
        for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    ]
    assert printed == ["VERIFIED\n", "python regress.py\n"]


def test_a_bundle_is_deterministic_and_holds_nothing_of_the_host(lab):
    hostile = "<script>x</script> | [a](http://x) *b*"
    mission = lab.run(PRINT, title=hostile, claim={"name": hostile})
    sealed_at = Operation.objects.get(kind="SEAL").created_at
    again = sealing._seal(mission, judging.judge(mission, None), sealed_at)
    assert again.sha256 == mission.bundle_sha256

    members = members_of(store.open_seekable(mission.bundle_sha256))
    everything = b"".join(members.values())
    for private in (
        lab.folder,
        settings.FORGE_HOME,
        sys.prefix,
        settings.SECRET_KEY,
        "PRIVATE KEY",
    ):
        assert str(private).encode() not in everything
    assert f'"{socket.gethostname()}"'.encode() not in everything
    assert (lab.folder / "paper.txt").read_bytes() not in members.values()
    as_html = MarkdownIt("commonmark").enable("table").render(members["report.md"].decode())
    for page in (members["report.html"].decode(), members["claims.svg"].decode(), as_html):
        assert not re.search("<script|<a |<em>", page)
    assert "does not mean that the method is right" in as_html


@pytest.mark.once
def test_an_export_replays_on_the_other_back_end_in_an_empty_home(lab):
    script = (
        '#!/bin/sh\necho "{\\"accuracy\\": $(cat link ../in.txt)}" > ../result.json; date +%N\n'
    )
    commit(
        lab.repository, {".gitattributes": "data export-ignore", "data": "0.", "sub/run.sh": script}
    )
    (lab.repository / "sub/run.sh").chmod(0o755)
    (lab.repository / "sub/link").symlink_to("../data")
    (lab.folder / "in.txt").write_text("8")
    draft = lab.draft(
        read=IN_JSON,
        execution={"run_argv": ["./run.sh"], "working_directory": "sub"},
        inputs=[{"path": "in.txt", "source": "in.txt"}],
    )
    first = lab.finish(lab.submit(draft)).pk
    export, again = lab.folder / "export.zip", lab.folder / "again.zip"
    forge("export", first, export, "--with-paper")
    shutil.rmtree(lab.repository)
    (lab.folder / "in.txt").unlink()

    done = forge(
        "replay",
        export,
        "--json",
        "--bundle",
        again,
        home=lab.folder / "home",
        FORGE_SANDBOX="docker",
    )

    replayed = json.loads(done.stdout)
    assert (done.returncode, replayed["verdict"]) == (0, "VERIFIED")
    assert replayed["comparison"]["claims"][0]["same"]
    original = json.loads(members_of(again)["record.json"])["replay_of"]
    assert original["bundle_sha256"] == hashlib.sha256(export.read_bytes()).hexdigest()
    assert not original["signer_trusted"]
    assert "quotes_unchecked" not in [caution["kind"] for caution in replayed["cautions"]]
    assert json.loads(forge("verify", export, "--json").stdout)["left_out"] == []
    assert "paper.txt" in zipfile.ZipFile(export).namelist()
    compared = json.loads(forge("compare", first, again, "--json").stdout)
    assert (compared["pins"], compared["numbers"]) == ([], [])
    assert {"name": "backend", "a": "bubblewrap", "b": "docker"} in compared["machine"]


@pytest.mark.once
def test_a_replay_says_what_is_missing_and_opens_nothing_unasked(lab, monkeypatch):
    monkeypatch.setattr(bundles, "INSIDE_UP_TO", 0)
    bundle, home = lab.folder / "b.zip", lab.folder / "home"
    with serving({"/d": b"data"}) as (address, asked):
        draft = lab.draft(PRINT, inputs=[{"path": "d", "source": f"{address}/d"}])
        draft["repository"]["url_or_path"] = str(lab.repository)
        bundles.save(lab.finish(lab.submit(draft)), bundle)
        asked.clear()

        refused = forge("replay", bundle, home=home)
        assert (refused.returncode, asked) == (2, [])
        for part in (
            "the input d",
            f"commit {git(lab.repository, 'rev-parse', 'HEAD')}",
            lab.image.digest,
        ):
            assert part in refused.stderr

        fetched = forge("replay", bundle, "--fetch", home=home)
        assert [line[:11] for line in fetched.stderr.splitlines() if line[0] == "-"] == [
            "- the image"
        ]
        assert asked == ["/d"]


def test_a_replay_executes_and_reports_a_number_that_moved(lab):
    code = "import time; print('accuracy:', f'0.80{time.time_ns()}')"
    first = lab.run(code)
    bundles.save(first, lab.folder / "b.zip")
    Paper.objects.all().delete()
    assert "overwrite" in forge("replay", "b.zip", "--bundle", "./b.zip", cwd=lab.folder).stderr
    replayed = json.loads(forge("replay", lab.folder / "b.zip", "--json").stdout)
    assert replayed["comparison"]["message"].startswith("0 of 1 numbers are the same")
    assert [caution["kind"] for caution in replayed["cautions"]] == ["quotes_unchecked"]
    assert "numbers" in forge("compare", first.pk, replayed["mission_id"]).stdout.splitlines()[2]


@pytest.mark.once
def test_compare_names_the_pins_that_differ(lab):
    a, b = lab.run(PRINT), lab.run("print('accuracy: 0.7')", execution={"env": {"A": "1"}})
    compared = json.loads(forge("compare", a.pk, b.pk, "--json").stdout)
    assert [pin["name"] for pin in compared["pins"]] == ["repository.commit_sha", "execution.env.A"]
    assert compared["numbers"] == [{"name": "accuracy", "a": "0.8", "b": "0.7"}]

import hashlib
import io
import json
import os

import pytest
from pypdf import PdfWriter
from pypdf.generic import NameObject

from evidence.errors import BadInput
from evidence.frozen import spec_sha256
from evidence.pdf import read as read_pdf
from forge_site.home import default_roots
from missions import drafts, papers, submission
from missions.models import Draft, Mission, Paper
from missions.printed_numbers import find_numbers
from missions.reach import Reach, quiet
from tests.documents import pdf
from tests.evidence.specs import GONE, changed
from tests.missions.lab import git
from tests.missions.web import serving


def test_freezing_pins_everything_and_freezing_again_changes_nothing(lab):
    pinned = lab.freeze(lab.draft(claim={"expected_value": "0.920"}))
    frozen = json.loads(pinned.frozen_spec)
    assert frozen["repository"] == {
        "url_or_path": "repo",
        "commit_sha": git(lab.repository, "rev-parse", "HEAD"),
    }
    assert (
        frozen["paper"]["sha256"]
        == hashlib.sha256((lab.folder / "paper.txt").read_bytes()).hexdigest()
    )
    assert frozen["claims"][0]["paper_quote"] == {"page": 2, "text": "Table 2 gives 0.920."}
    assert (frozen["claims"][0]["comparator"], frozen["budget"]["max_log_bytes"]) == (
        "rounds_to",
        10 << 20,
    )
    drafts.refuse_draft(frozen)
    assert spec_sha256(lab.freeze(frozen).frozen_spec) == spec_sha256(pinned.frozen_spec)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"repository.commit_sha": "1" * 40}, "commit_sha.*has no commit 1111.*git log"),
        ({"repository.url_or_path": "elsewhere"}, "url_or_path.*not the root of a Git repository"),
        ({"repository.url_or_path": "x" * 300 + ".zip"}, "no readable file"),
        ({"repository.url_or_path": "x" * 300}, "not the root"),
        ({"paper.sha256": "1" * 64}, "paper.sha256.*forge paper add"),
        ({"paper.artifact_id": "other"}, "paper.artifact_id"),
        ({"execution.image_digest": "sha256:" + "1" * 64}, "image_digest.*forge image add"),
        ({"execution.working_directory": "nowhere"}, "working_directory.*no folder"),
        ({"inputs": [{"path": "d", "sha256": "1" * 64}]}, r"inputs\[0\].*Give its `source`"),
        ({"inputs": [{"path": "d", "sha256": "1" * 64, "source": "paper.txt"}]}, "not the pinned"),
        ({"claims.0.paper_page": 2}, "paper_page.*not on page 2.*It is on page 1"),
        ({"claims.0.paper_page": 2, "claims.0.expected_value": "0.92"}, "prints 0.920"),
        ({"repository.ref": "main"}, "either `ref` or `commit_sha`"),
        ({"repository.commit_sha": GONE, "repository.ref": "--help"}, "repository.ref"),
        ({"execution.resources.gpus": 1}, "gpus.*no GPU"),
    ],
)
def test_an_unknown_pin_is_refused_before_a_mission_exists(lab, changes, words):
    with pytest.raises(BadInput, match=words):
        lab.submit(changed(lab.frozen(), changes))
    assert not Mission.objects.exists()


def test_a_value_that_the_paper_lacks_is_said_to_be_so_even_with_a_forged_quote(lab):
    forged = {"expected_value": "0.77", "paper_quote": {"page": 1, "text": "It is 0.77."}}
    pinned = lab.freeze(lab.draft(claim=forged))
    mission = submission.submit(pinned, "", ring=False).task.mission
    assert "paper_quote" not in pinned.frozen_spec
    assert "not found in the paper" in mission.cautions[0]["message"]


def test_values_are_found_on_their_page_of_a_pdf(lab):
    (lab.folder / "paper.pdf").write_bytes(
        pdf("We lose -0.8 and 10.8 and 0.85", "We gain 0.8 overall")
    )
    pinned = lab.freeze(lab.draft(paper={"path": "paper.pdf"}))
    assert pinned.quotes["accuracy"].model_dump() == {"page": 2, "text": "We gain 0.8 overall"}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("from −2.0 to 10-20, (-3) and 1990–91", ["-2.0", "10", "20", "-3", "1990", "91"]),
        ("1,234.5 or .92 or 81.0% or 2.38E+02.", ["1234.5", "0.92", "81.0", "238"]),
        ("(- 2.16), 0.81+/-0.02, 1.2 × 10−3, a - 5", ["-2.16", "0.81", "0.02", "0.0012", "5"]),
        ("v1.2.3, x2, 3.4.5 and ResNet-50", ["50"]),
    ],
)
def test_running_text_yields_whole_numbers_only(text, values):
    assert [str(found.value) for found in find_numbers(text)] == values


def test_a_paper_with_no_text_is_kept_with_a_warning(lab):
    (lab.folder / "scan.pdf").write_bytes(b"%PDF-1.4 and no more")
    assert "No text" in papers.warning(papers.add("scan.pdf", Reach.terminal(lab.folder), quiet))


def test_papers_and_inputs_come_by_url_once_and_by_arxiv_id(lab, monkeypatch):
    files = {"/pdf/1902.07153v2": pdf("We reach 0.8"), "/train.csv": b"1,2"}
    with serving(files) as (address, asked):
        monkeypatch.setattr(papers, "ARXIV_PDF", f"{address}/pdf/")
        inputs = [{"path": "train.csv", "source": f"{address}/train.csv"}]
        frozen = lab.frozen(paper={"arxiv": "1902.07153v2"}, inputs=inputs)
        lab.freeze(frozen)
    assert asked == list(files)
    assert frozen["inputs"][0]["sha256"] == hashlib.sha256(b"1,2").hexdigest()
    assert Paper.objects.get().name == "arXiv:1902.07153v2"


def test_drafted_claims_that_were_dropped_are_named_even_if_the_list_is_deleted_too(lab):
    drafted = [
        {"name": "first", "expected_value": "0.8"},
        {"name": "gap", "expected_value": "15.65"},
    ]
    draft = lab.draft()
    pinned = lab.freeze(draft | {"drafted_claims": drafted})
    assert json.loads(pinned.frozen_spec)["removed_claims"] == drafted[1:]

    Draft.objects.create(
        paper=Paper.objects.get(),
        source=pinned.source,
        run_argv=["python", "main.py"],
        claims=drafted,
    )
    mission = lab.submit(draft).task.mission
    assert [c["message"] for c in mission.cautions] == [
        "Drafted claims were removed before freezing: gap (15.65)."
    ]


def test_the_server_reads_only_under_its_roots(lab, settings, tmp_path_factory):
    draft = lab.draft()
    outside = tmp_path_factory.mktemp("outside")
    (outside / "secret.txt").write_text("0.8")
    (lab.folder / "link.txt").symlink_to(outside / "secret.txt")
    (lab.folder / ".env").write_text("0.8")
    (lab.folder / "pointer").mkdir()
    git(outside, "clone", "-q", lab.repository, "clone")
    (lab.folder / "pointer/.git").write_text(f"gitdir: {outside}/clone/.git")
    settings.FORGE_REPO_ROOTS = [lab.folder, settings.FORGE_HOME]

    drafts.freeze(draft, Reach.server(), quiet)
    for changes in (
        {"paper.path": "link.txt"},
        {"paper.path": str(settings.FORGE_HOME / "secret-key")},
        {"repository.url_or_path": f"file://{outside}/clone"},
        {"repository.url_or_path": "pointer"},
        {"paper.path": ".env"},
        {"inputs": [{"path": "d", "source": str(lab.repository / ".git/config")}]},
        {"inputs": [{"path": "d", "source": f"../{outside.name}/secret.txt"}]},
    ):
        with pytest.raises(BadInput, match="FORGE_REPO_ROOTS"):
            drafts.freeze(changed(draft, changes), Reach.server(), quiet)


@pytest.mark.parametrize("start", ["~", "/"])
def test_a_server_started_at_home_or_at_the_top_reads_nothing(
    start, settings, tmp_path, monkeypatch
):
    (tmp_path / "diary.txt").write_text("0.8")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(os.path.expanduser(start))
    settings.FORGE_REPO_ROOTS = default_roots()

    with pytest.raises(BadInput, match="FORGE_REPO_ROOTS"):
        Reach.server().file("~/diary.txt")


def test_a_long_pdf_keeps_its_page_numbers_around_a_damaged_page():
    pages = [f"Page {number}" for number in range(1, 52)]
    writer = PdfWriter(clone_from=io.BytesIO(pdf(*pages)))
    writer.pages[29]["/Contents"][NameObject("/Filter")] = NameObject("/Unheard")
    writer.write(file := io.BytesIO())
    read = read_pdf(file.getvalue(), "long.pdf")
    assert [text.strip() for text in read.pages] == [*pages[:29], "", *pages[30:]]
    assert read.damaged == [30]

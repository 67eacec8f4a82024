import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from missions import preparations
from missions.models import Mission, Preparation
from tests.images import spare_assembling
from tests.missions.lab import PAPER, commit
from tests.pages import cases


@pytest.fixture
def send(signed_in, lab, settings, monkeypatch):
    """Posts a form, does its long step at once, and gives the page where the person lands."""
    settings.FORGE_REPO_ROOTS = [lab.folder]
    monkeypatch.setattr(preparations, "_ring", lambda pk: preparations.run(str(pk)))
    return lambda address, **form: signed_in.post(address, form, follow=True)


def errors(page):
    return {name: " ".join(found) for name, found in page.context["form"].errors.items()}


def here(page):
    return page.request["PATH_INFO"]


def test_an_empty_form_shows_no_errors(signed_in):
    for address in ("/missions/new/", "/missions/new/spec/", "/missions/new/?from=nonsense"):
        assert errors(signed_in.get(address)) == {}


def test_a_spec_as_windows_saves_it_runs_once_however_often_it_is_confirmed(send, lab):
    draft = lab.draft(cases.PRINT, paper={"path": "on-my-laptop.txt"})
    text = json.dumps(draft, indent=1).replace('"0.8"', "0.920").replace("\n", "\r\n")
    pins = send(
        "/missions/new/spec/",
        file=SimpleUploadedFile("spec.json", text.encode("utf-16")),
        paper_file=SimpleUploadedFile("paper.txt", PAPER.encode()),
    )
    assert "Table 2 gives <mark>0.920</mark>" in pins.text
    assert (
        here(send(here(pins))) == here(send(here(pins))) == Mission.objects.get().get_absolute_url()
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"claims": []}, "claims"),
        ({"repository": {"url_or_path": "/etc"}}, "FORGE_REPO_ROOTS"),
        ({"paper": {"path": "../elsewhere.txt"}}, "FORGE_REPO_ROOTS"),
    ],
)
def test_a_refused_spec_comes_back_beside_its_error(send, lab, change, words):
    text = json.dumps(lab.draft() | change)
    page = send("/missions/new/spec/", file=SimpleUploadedFile("spec.json", text.encode()))
    assert words in errors(page)["spec"]
    assert page.context["form"]["spec"].value() == text


@pytest.mark.parametrize(
    ("field", "typed", "words"),
    [
        ("command", "python a.py && python b.py", "sh -c"),
        ("command", "python 'a.py", "not closed"),
        ("python", "three", "not a Python"),
        ("as_of", "lately", "lately"),
        ("env", "SEED", "needs a name"),
        ("repository", "https://me:secret@example.org/a.git", "credentials"),
        ("inputs", "a.csv=https://me:secret@example.org/a.csv", "credentials"),
        ("paper", "missing.pdf", "no readable file"),
        ("working_directory", "missing", "no folder"),
    ],
)
def test_a_guided_mistake_is_named_at_its_field(send, lab, field, typed, words):
    commit(lab.repository, {"main.py": ""})
    page = send("/missions/new/", **{"repository": "repo", "paper": "paper.txt", field: typed})
    assert list(errors(page)) == [field]
    assert words in errors(page)[field]
    assert page.context["form"][field].value() == typed
    assert not Preparation.objects.filter(request__contains="secret").exists()


def test_a_number_that_the_paper_lacks_can_still_be_claimed(send, signed_in, lab):
    commit(lab.repository, {"main.py": "print('entropy:', 1234 / 1000)"})
    picks = send("/missions/new/", repository="repo", paper="paper.txt", image=lab.image.digest)
    assert "In the trial: 1.234" in picks.text
    assert "at least one claim" in send(here(picks), title="Entropy").text
    assert list(errors(send(here(picks), title="Entropy", value0="about one"))) == ["value0"]
    assert "not found in the paper" in send(here(picks), title="Entropy", value0="1.230").text
    as_yaml = signed_in.get("/missions/new/spec/", {"from": picks.context["trial"].pk})
    assert "run_argv: [python, main.py]" in as_yaml.text


def test_a_failed_trial_says_why_and_leads_back_to_what_was_typed(send, signed_in, lab):
    commit(lab.repository, {"main.py": "raise SystemExit(3)"})
    picks = send("/missions/new/", repository="repo", paper="paper.txt", image=lab.image.digest)
    assert "exited with status 3" in picks.text
    assert signed_in.get(picks.context["back"]).context["form"]["image"].value() == lab.image.digest


def test_the_empty_list_offers_the_packaged_example(send, signed_in):
    spare_assembling()
    assert 'action="/missions/new/example"' in signed_in.get("/missions/").text
    send(here(send("/missions/new/example")))
    assert Mission.objects.get().title.startswith("Longley")

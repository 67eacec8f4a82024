import io
import json
import threading

import pytest
from django.core.management import call_command

from tests.studio.servers import reviewer

TRIAL = "The drug cut admissions by 31.6% in Oslo. Mortality did not differ between the groups."


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "doc").mkdir()
    (tmp_path / "doc/trial.txt").write_text(TRIAL)
    return tmp_path / "doc"


@pytest.fixture
def forge(folder):
    def run(content, *options, name="answer.md", encoding="utf-8", as_json=True):
        (folder / name).write_bytes(content.encode(encoding))
        out, status = io.StringIO(), 0
        try:
            call_command("citations", str(folder / name), *options, json=as_json, stdout=out)
        except SystemExit as stop:
            status = stop.code
        return status, json.loads(out.getvalue()) if as_json else out.getvalue()

    return run


def lines(*claims):
    return "\r\n\r\n".join(json.dumps({"claim": claim, "source": TRIAL}) for claim in claims)


def verdicts(report):
    return [result["verdict"] for result in report["results"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_are_answered_in_order_and_no_model_is_asked(forge, world, encoding):
    content = lines("Admissions fell by 32% [4].", "Admissions fell by 50%.")
    status, report = forge(content, name="claims.txt", encoding=encoding)
    assert (status, verdicts(report), world.model.calls) == (0, ["unchecked", "unsupported"], [])
    assert report["results"][0]["passages"] == [TRIAL]


def test_strict_fails_only_on_an_unsupported_claim(forge):
    assert forge(lines("Admissions fell by 50%."), "--strict")[0] == 1
    assert forge(lines("Admissions fell by 32%."), "--strict")[0] == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines("Fine.") + '\n{"claim": ', "Line 2 is not one JSON object"),
        ('{"claim": "a", "source": ["b"]}', '"source" is a string'),
        ('{"claim": "a", "source": "b", "source": "c"}', "given twice"),
        (lines(" "), 'empty "claim"'),
        (lines("word " * 2000), "5,000 characters"),
        ("Nothing is cited here.", "no cited claim"),
        ("Café [1]", "not UTF-8"),
        (" ".join(f"[a](http://127.0.0.1/{n})." for n in range(501)), "may cite 500 sources"),
    ],
    ids=range(8),
)
def test_bad_input_is_refused_with_its_cause(forge, content, cause):
    status, report = forge(content, encoding="cp1252")
    assert status == 2
    assert cause in report["detail"]


def test_pages_are_read_at_the_same_time_and_once(forge, world):
    both = threading.Barrier(2, timeout=30)

    def together(request):
        both.wait()
        request.send(TRIAL, "text/plain")

    one, two = world.web.serve("/one", together), world.web.serve("/two", together)
    status, report = forge(f"Admissions were cut [1]({one}) [2]({two}) [3]({one}#results).")
    assert (status, verdicts(report)) == (0, ["unchecked"])
    assert [len(seen) for seen in world.web.requests.values()] == [1, 1]


def test_a_source_that_cannot_be_read_never_passes_silently(forge, world):
    gone = f"{world.web.url}/gone"
    status, report = forge(
        f"It cut admissions [1]({gone}). It cut admissions [1]({gone})[2](trial.txt)."
    )
    assert (status, verdicts(report)) == (3, ["unsupported", "unchecked"])
    assert [result["unread"] for result in report["results"]] == [[gone], [gone]]
    assert "404" in report["problems"][0]


def test_a_figure_is_traced_to_another_source_of_the_document(forge, folder):
    (folder / "my notes.txt").write_text("The drug cut admissions.")
    _, text = forge(
        "It cut admissions by 31.6% [1](my%20notes.txt).\nIt ran in Oslo [2](trial.txt).\x1b[2J",
        as_json=False,
    )
    assert "Line 1, unsupported: It cut admissions by 31.6%." in text
    assert "it stands in trial.txt" in text


def test_a_document_cannot_steer_the_terminal(forge):
    _, text = forge(lines("It fell \x1b]0;x\x07 by 50%."), as_json=False)
    assert "50%" in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    "address",
    ["../secret.txt", "%2e%2e/secret.txt", "{}", "file://{}", "link.txt", ".env", "home/key.txt"],
)
def test_a_document_cannot_read_what_is_not_its_own(forge, folder, settings, address):
    settings.FORGE_HOME = folder / "home"
    settings.FORGE_HOME.mkdir()
    secret = folder.parent / "secret.txt"
    for path in (secret, folder / ".env", folder / "home/key.txt"):
        path.write_text("The password is swordfish.")
    (folder / "link.txt").symlink_to(secret)
    status, report = forge(f"The password is known [1]({address.format(secret)}).")
    assert (status, verdicts(report)) == (3, ["unsupported"])
    assert "was not opened" in report["problems"][0]
    assert "swordfish" not in json.dumps(report)


def test_a_models_yes_overrules_wording_but_no_figure(forge, world):
    world.model.always["reviewer"] = lambda call: reviewer(call, rejecting="Mortality")
    content = lines(
        "Admissions fell in Norway.", "Admissions fell by 50%.", "Mortality was measured."
    )
    assert verdicts(forge(content)[1]) == ["unsupported", "unsupported", "unchecked"]
    status, report = forge(content, "--review")
    assert (status, verdicts(report)) == (0, ["supported", "unsupported", "unsupported"])
    assert report["results"][2]["reasons"] == ["Reviewer: Judged."]


def test_a_claim_that_the_model_did_not_judge_stays_unchecked(forge, world):
    world.model.always["reviewer"] = lambda call: call.refuse(400)
    status, report = forge(lines("Admissions were cut."), "--review")
    assert (status, verdicts(report)) == (3, ["unchecked"])
    assert "not judged" in report["problems"][0]

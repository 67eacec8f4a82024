import json

import pytest
from playwright.sync_api import expect

from missions.models import Mission
from tests.missions.lab import PAPER, commit, git

pytestmark = pytest.mark.once

CODE = "print('accuracy:', 4 / 5)\nprint('wage gap:', 313 / 20)\nprint('folds:', 6 * 7)\n"


def test_a_guided_mission_goes_from_a_repository_and_a_paper_to_its_verdict(page, lab):
    commit(lab.repository, {"main.py": CODE})
    page.get_by_role("link", name="Use my own paper").click()
    page.get_by_label("Repository").fill(str(lab.folder / "missing"))
    page.get_by_label("Command", exact=True).fill("python main.py")
    paper = {"name": "wages.txt", "mimeType": "text/plain", "buffer": PAPER.encode()}
    page.get_by_label("Upload the paper").set_input_files(paper)
    page.get_by_text("The environment").click()
    page.get_by_label("Or a ready image").fill(lab.image.digest)
    page.get_by_role("button", name="Start the trial run").click()

    expect(page.locator("#id_repository_error")).to_contain_text("missing")
    expect(page.get_by_label("Command", exact=True)).to_have_value("python main.py")
    expect(page.locator("#id_known_paper option:checked")).to_have_text("wages.txt")
    page.get_by_label("Repository").fill(str(lab.repository))
    page.get_by_role("button", name="Start the trial run").click()

    page.get_by_role("row", name="15.65").filter(has_text="wage-gap").get_by_role(
        "checkbox"
    ).click()
    page.get_by_text("Add a claim of your own").first.click()
    for name, value in {"name": "folds", "expected_value": "42", "how": r"folds: \S+"}.items():
        page.fill(f"#id_own0-{name}", value)
    page.get_by_role("button", name="Review the pins").click()
    expect(page.locator("#id_own0-how_error")).to_contain_text("exactly one group")
    page.fill("#id_own0-how", r"folds: (\S+)")
    page.get_by_role("button", name="Review the pins").click()

    expect(page.locator(".facts")).to_contain_text(git(lab.repository, "rev-parse", "HEAD"))
    assert not Mission.objects.exists()
    page.get_by_role("button", name="Confirm and run").click()
    verdict = page.locator("#verdict")
    expect(verdict).to_contain_text("VERIFIED")
    expect(verdict).to_contain_text("Drafted claims were removed before freezing: wage-gap (15.65)")
    expect(page.locator(".claims tbody", has_text="folds")).to_contain_text(
        "not found in the paper"
    )
    assert [claim["name"] for claim in Mission.objects.get().claims] == ["accuracy", "folds"]


def test_a_bundle_dropped_on_the_page_is_verified(page, lab):
    lab.finish(lab.submit(lab.draft(CODE)))
    page.goto(Mission.objects.get().get_absolute_url())
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Bundle with the image").click()
    assert download.value.path().stat().st_size > 2 << 20  # over the limit for other bodies
    page.goto("/missions/verify/")
    page.get_by_label("Drop a bundle").set_input_files(download.value.path())
    expect(page.get_by_role("status")).to_contain_text("VERIFIED")
    assert page.title().startswith("VERIFIED")

    junk = {"name": "a.zip", "mimeType": "application/zip", "buffer": json.dumps({}).encode()}
    page.get_by_label("Drop a bundle").set_input_files(junk)
    expect(page.get_by_role("status")).not_to_contain_text("VERIFIED")
    expect(page.locator("main")).to_contain_text("zip")

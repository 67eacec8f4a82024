import hashlib

import pytest
from playwright.sync_api import expect

from evidence.owner import owner
from missions.models import Approval
from missions.repair import approvals
from tests.missions.lab import processes_with
from tests.pages import cases

pytestmark = pytest.mark.once


def test_a_repair_is_supplied_approved_at_the_desk_and_watched_to_its_verdict(page, lab):
    failed = lab.finish(lab.submit(cases.broken_draft(lab)))
    desk = page.context.new_page()
    desk.goto("/admin/")
    expect(desk.get_by_text("No diff waits")).to_be_visible()

    page.goto(failed.get_absolute_url())
    page.get_by_role("link", name="Repair").click()
    page.get_by_role("button", name="Start the repair").click()
    page.get_by_role("link", name="Supply a diff").click()
    page.get_by_label("Paste the diff").fill(cases.DIFF.replace("numpi", "other"))
    page.get_by_role("button", name="Offer the diff").click()
    expect(page.locator("#id_diff_error")).to_contain_text("setting.py")
    expect(page.get_by_label("Paste the diff")).to_have_value(cases.DIFF.replace("numpi", "other"))
    page.get_by_label("Paste the diff").fill(cases.DIFF.rstrip())
    page.get_by_label("Why this mends it").fill("A typing slip.")
    page.get_by_role("button", name="Offer the diff").click()
    expect(page.get_by_role("link", name="Decide at the desk")).to_be_visible()

    case = desk.get_by_role("article")
    expect(case.locator(".diff .good").last).to_have_text("+import math  # <b>")
    sha256 = hashlib.sha256(cases.DIFF.encode()).hexdigest()
    for shown in (sha256, "A typing slip.", "No module named 'numpi'", "LOW risk", "2 / 200"):
        expect(case).to_contain_text(shown)
    desk.get_by_label("Comment").fill("Only an import.")
    desk.get_by_role("button", name="Approve").click()

    for tab in (desk, page):
        expect(tab.get_by_role("status").first).to_contain_text("VERIFIED_WITH_PATCH")
        expect(tab.locator("#patch")).to_contain_text("Only an import.")
    assert Approval.objects.get().decided_by_account == owner()


def test_a_diff_is_not_swapped_under_the_readers_eyes(page, lab):
    first = cases.offered(lab)
    page.goto("/admin/")
    other = cases.DIFF.replace("math", "json").encode()
    approvals.offer(first.mission, other, "", owner(), ring=False)
    expect(page.get_by_text("The approvals have changed.")).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text(first.action_hash)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("EXPIRED already")
    assert not Approval.objects.filter(status="APPROVED").exists()


def test_a_running_sandbox_is_listed_and_stopped(page, lab):
    attempt = lab.submit(lab.draft(execution={"run_argv": ["sleep", "271.5"]}, title="Endless"))
    page.goto(attempt.task.mission.get_absolute_url())
    desk = page.context.new_page()
    desk.on("dialog", lambda dialog: dialog.accept())
    desk.goto("/admin/sandboxes/")
    expect(desk.locator("main")).to_contain_text("bubblewrap")
    cases.hand_to_the_server(attempt)
    desk.get_by_role("row", name="Endless").get_by_role("button", name="Stop").click()
    expect(page.get_by_role("status").first).to_contain_text("Cancelled")
    expect(desk.get_by_text("No sandbox is running.")).to_be_visible()
    assert not processes_with("271.5")

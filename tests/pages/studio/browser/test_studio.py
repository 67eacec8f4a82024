import re
import threading

import pytest
from playwright.sync_api import expect

from evidence.models import Log
from missions.models import Mission
from studio.models import Run
from tests.pages.studio.completing import typed_for
from tests.studio.proposals import stage
from tests.studio.world import GROWTH, HARVEST, QUESTION

pytestmark = pytest.mark.once


def ask(page, level, question=QUESTION):
    page.goto("/studio/new/")
    page.get_by_label("Question", exact=True).fill(question)
    page.locator(f"[name=level][value={level}]").check()
    page.get_by_role("button", name="Start the run").click()
    page.wait_for_url("**/studio/runs/*/")


def card(page, name):
    return page.locator(f"#canvas [data-agent={name}]")


def test_a_run_is_watched_as_it_is_written_and_then_replayed(page, model):
    go_on = threading.Event()

    def pausing(call):
        call.begin()
        call.say(f"{GROWTH} ")
        go_on.wait(120)
        cited = re.search(rf"<quote (Q\d+)[^>]*>{GROWTH}", call.prompt)[1]
        call.say(f"[{cited}]. Kelp weighs 900 tonnes [{cited}].")
        call.event(choices=[{"index": 0, "delta": {}, "finish_reason": "stop"}])

    model.always["writer"] = pausing
    ask(page, "quick")
    expect(page.locator("#answer .writing")).to_have_text(GROWTH)
    expect(card(page, "writer")).to_have_attribute("data-state", "RUNNING")
    expect(page.locator("#board")).to_contain_text("Kelp grows fast.")
    expect(page).to_have_title(re.compile("^Running"))
    midway = Log.objects.get(pk=Run.objects.get().pk).last_number
    other = page.context.new_page()
    other.goto(page.url)
    go_on.set()

    for tab in (page, other):
        expect(tab.locator("#answer mark")).to_contain_text("Kelp weighs 900 tonnes")
        expect(tab.locator("#log .line").last).to_contain_text("run.finished")
        expect(tab.locator("#log .line")).to_have_count(Log.objects.get().last_number)
    assert page.locator("#main").inner_text() == other.locator("#main").inner_text()
    other.close()
    page.locator("#answer .citation").first.click()
    expect(page.locator("dialog mark")).to_contain_text(GROWTH)
    expect(page.locator("dialog")).to_contain_text("light and nitrate")
    page.keyboard.press("Escape")
    page.locator("#log .line", has_text="writer: model.started").get_by_role("link").click()
    expect(page.locator("#event")).to_contain_text(HARVEST)

    scrubber = page.get_by_role("slider")
    scrubber.fill(str(midway))
    expect(page.locator("#answer .writing")).to_have_text(GROWTH)
    expect(page.locator("#log .line")).to_have_count(midway)
    scrubber.fill("1")
    expect(card(page, "planner")).to_have_attribute("data-state", "PENDING")
    expect(page.locator("#answer")).not_to_contain_text(GROWTH)
    page.get_by_role("button", name="Back to now").click()
    expect(page.locator("#answer .flag")).to_have_text("unsupported")


def test_a_question_goes_through_a_person_to_a_verified_result(page, model, lab):
    ask(page, "proposal", stage.QUESTION)
    page.get_by_label("Which networks?").fill("Small ones")
    page.get_by_label("Small networks").check()
    page.get_by_role("button", name="Go on").click()
    page.get_by_label("boldest").check()
    page.get_by_role("button", name="Take this route").click()
    expect(page.locator("#proposal")).to_contain_text("Dropout helps in the boldest case.")
    page.get_by_role("link", name="Hand off to Forge").click()

    typed, adopted = typed_for(lab, 0.8), ("command", "commit", "output", "locator", "claim")
    for name, value in typed.items():
        expect(page.locator(f"#id_{name}")).to_be_empty()
        if name in adopted:
            page.locator(f"[data-adopt=id_{name}]").click()
        else:
            page.locator(f"#id_{name}").fill(value)
    expect(page.locator("#id_commit")).to_have_value("HEAD")
    page.get_by_role("button", name="Resolve the pins").click()
    expect(page.locator("#pins")).to_contain_text(typed["commit"])
    expect(page.locator("#pins")).to_contain_text("python main.py")
    assert not Mission.objects.exists()
    page.get_by_role("button", name="Confirm and run").click()

    expect(page.locator("#results .result")).to_have_attribute("data-state", "VERIFIED")
    expect(page.locator("#proposal")).to_contain_text("UNVERIFIED")
    link = page.locator("#results").get_by_role("link", name="JSON").get_attribute("href")
    assert page.request.get(link).json()["metric"]["commit_sha"] == typed["commit"]


def test_a_team_is_designed_tried_for_free_and_then_run(page, model):
    page.goto("/studio/designer/?from=quick")
    page.get_by_role("button", name="Add a member").click()
    planner, _, writer, added = (page.locator(f"[data-member='{n}']") for n in range(4))
    added.get_by_label("Name", exact=True).fill("scout")
    added.get_by_role("checkbox", name="planner").check()
    writer.get_by_role("checkbox", name="scout").check()
    expect(page.locator("#design [data-from=scout][data-to=writer]")).to_be_attached()
    planner.get_by_role("checkbox", name="writer").check()
    expect(page.locator("#design")).to_contain_text("would never end")
    planner.get_by_role("checkbox", name="writer").uncheck()
    expect(page.locator("#design")).to_contain_text("This graph can run.")

    page.get_by_label("The team's name").fill("pair")
    page.get_by_role("button", name="Dry run").click()
    expect(page).to_have_title(re.compile("^Simulated"))
    expect(card(page, "scout")).to_have_attribute("data-state", "DONE")
    expect(page.locator("#log .line").last).to_contain_text("simulated.run.finished")
    assert (model.calls, Run.objects.count()) == ([], 0)

    page.get_by_role("link", name="Back to the designer").click()
    page.get_by_role("button", name="Save the team").click()
    expect(page.get_by_text("pair is saved.")).to_be_visible()
    parts = [{"question": f"Part {n}", "queries": [f"kelp {n}"]} for n in range(2)]
    model.always["planner"] = {"parts": parts}
    ask(page, "pair")
    expect(page.locator("#standing .banner")).to_have_attribute("data-state", "SUCCEEDED")
    expect(card(page, "scout")).to_contain_text("1,200 tokens")

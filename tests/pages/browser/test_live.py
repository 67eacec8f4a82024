import uuid

import httpx2
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from evidence import events
from missions import lifecycle
from missions.events import RunOutput
from tests.pages import cases

FIGURE = """
open('plot.svg', 'w').write('''<svg xmlns="http://www.w3.org/2000/svg" width="70" height="30">
<script>document.title = 'ran'</script></svg>''')
"""


def lines(page):
    return page.locator("#log .line")


def write(mission, text):
    events.append(mission.pk, RunOutput(repeat=1, stream="stdout", text=text, skipped=False))


@pytest.mark.once
def test_two_tabs_follow_a_run_to_the_same_page_and_replay_shows_its_past(page, lab):
    code = f"print('<b>half</b> way'){FIGURE}{cases.PRINT}"
    attempt = lab.submit(lab.draft(code, title="<i>Wages</i>"))
    address = attempt.task.mission.get_absolute_url()
    page.goto(address)
    cases.hand_to_the_server(attempt)
    expect(page.locator("#verdict")).to_contain_text("VERIFIED")
    expect(page).to_have_title("VERIFIED: <i>Wages</i> · Research Forge")
    expect(page.locator("#log")).to_contain_text("<b>half</b> way")
    figure = page.get_by_role("img", name="plot.svg")
    figure.scroll_into_view_if_needed()
    expect(figure).to_have_js_property("naturalWidth", 70)

    late = page.context.new_page()
    late.goto(address)
    expect(lines(late)).to_have_count(lines(page).count())
    now = page.locator("main").text_content()
    assert late.locator("main").text_content() == now

    started = events.after(attempt.task.mission_id).get(kind="run.phase", data__phase="run").number
    page.get_by_role("slider").fill(str(started))
    expect(page.locator("#verdict")).to_contain_text("Running")
    expect(lines(page)).to_have_text(["running"])
    for later in ("holds", "plot.svg", "Bundle sealed"):
        expect(page.locator("main")).not_to_contain_text(later)
    late.goto(page.url)
    expect(lines(late)).to_have_text(["running"])
    assert late.locator("main").text_content() == page.locator("main").text_content()

    page.get_by_role("button", name="Replay").click()
    expect(page.locator("#verdict")).to_contain_text("VERIFIED")
    assert page.locator("main").text_content() == now


def test_a_tab_that_loses_its_socket_catches_up_with_no_gap_or_repeat(page, lab):
    lifecycle.cancel(mission := lab.submit(lab.draft()).task.mission)
    sockets = []
    page.route_web_socket("**/ws/logs/*", lambda s: sockets.append((s, s.connect_to_server())))
    write(mission, "one\ntw")
    page.goto(mission.get_absolute_url())
    expect(lines(page)).to_have_text(["one", "tw"])
    ours, servers = sockets[0]
    servers.on_message(lambda _: None)  # what is sent from here on is lost on the way
    write(mission, "o\n10%\r")
    write(mission, "\x1b[32m100%\x1b[0m\r\n")
    ours.close()
    write(mission, "four\n")
    expect(lines(page)).to_have_text(["one", "two", "100%", "four"])
    assert len(sockets) == 2


@pytest.mark.once
def test_a_line_of_a_long_log_has_a_link(page, lab):
    lifecycle.cancel(mission := lab.submit(lab.draft()).task.mission)
    write(mission, "".join(f"step {number}\n" for number in range(1, 3501)))
    page.goto(mission.get_absolute_url())
    expect(lines(page).last).to_have_text("step 3500")
    expect(page.get_by_role("button", name="Show earlier lines")).to_be_attached()
    page.goto("about:blank")
    page.goto(f"{mission.get_absolute_url()}#L77")
    expect(page.locator(".linked")).to_have_text("step 77")
    expect(page.locator(".linked")).to_be_in_viewport()


def test_the_list_is_live_and_searches_as_you_type(page, lab):
    first = lab.submit(lab.draft(title="Minimum wages")).task.mission
    expect(page.get_by_role("row", name="Minimum wages")).to_be_visible()
    lab.submit(lab.draft(title="Growth and debt"))
    page.get_by_role("searchbox").press_sequentially("WAGES")
    page.wait_for_url("**q=WAGES*")
    lifecycle.cancel(first)
    expect(page.get_by_role("row", name="Minimum wages")).to_contain_text("Cancelled")
    expect(page.get_by_role("row", name="Growth")).to_have_count(0)
    expect(page.get_by_role("searchbox")).to_be_focused()


@pytest.mark.once
def test_the_language_and_the_theme_are_kept_from_page_to_page(page):
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_role("button", name="Light or dark").click()
    page.get_by_role("button", name="中文").click()
    page.get_by_role("link", name="审批台").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("待审批")
    expect(page.locator("body")).not_to_have_css("background-color", light)


@pytest.mark.once
def test_sockets_and_large_uploads_are_for_the_signed_in(page, server):
    cookie = "; ".join(f"{c['name']}={c['value']}" for c in page.context.cookies())
    for path in ("news", f"logs/{uuid.uuid4()}"):
        for origin, cookies in ((server.url, ""), ("http://127.0.0.1:1", cookie)):
            address = f"{server.url.replace('http', 'ws')}/ws/{path}"
            with pytest.raises(InvalidStatus):
                connect(address, origin=origin, additional_headers={"Cookie": cookies})

    def upload(cookies):
        files, headers = {"bundle": b" " * (3 << 20)}, {"Cookie": cookies}
        address = f"{server.url}/missions/verify/"
        return httpx2.post(address, files=files, headers=headers, trust_env=False).status_code

    # Past the size limit, the signed-in upload still lacks its CSRF token.
    assert (upload(""), upload("forge_session=made-up"), upload(cookie)) == (413, 413, 403)

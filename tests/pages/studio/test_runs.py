from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evidence import events
from studio import runs
from studio.answers.report import Report
from studio.log import entries as log
from studio.models import Run
from studio.teams.levels import team_for
from tests.pages.studio.reading import address, finish, parsed, read, region, words
from tests.studio import servers
from tests.studio.world import GROWTH, QUESTION

PAGES = ["", "new/", "agents/", "builder/", "teams/", "designer/", "providers/"]


def test_every_page_needs_a_sign_in_and_works_with_no_rows_and_no_key(visitor):
    for name in PAGES:
        read(visitor, f"/studio/{name}")
    assert "ANTHROPIC_API_KEY" in region(read(visitor, "/studio/"), "main")
    visitor.logout()
    run = "runs/00000000-0000-0000-0000-000000000001/"
    for name in [*PAGES, run, f"{run}answer.md", f"{run}handoff/", f"{run}sources/S1/"]:
        assert visitor.get(f"/studio/{name}")["Location"].startswith("/sign-in/")


def test_a_run_is_started_with_attachments_and_without_search(visitor, world):
    files = [SimpleUploadedFile(f"{n}.txt", f"{GROWTH}, says note {n}.".encode()) for n in "ab"]
    asked = {"question": QUESTION, "level": "quick", "attachments": files, "max_cost_usd": "0.25"}
    started = visitor.post("/studio/new/", asked)
    finish(run := Run.objects.get())
    page = read(visitor, started["Location"])
    assert started["Location"] == address(run)
    assert GROWTH in region(page, "answer")
    assert region(page, "sources").count("your file") == 2
    assert "cap $0.25" in region(page, "totals")
    assert not world.web.requests
    assert GROWTH in visitor.get(f"{address(run)}answer.md").content.decode()


@pytest.mark.parametrize(
    ("field", "value"),
    [("max_cost_usd", "-1"), ("attachments", SimpleUploadedFile("scan.pdf", b"%PDF-1.4 broken"))],
)
def test_a_refusal_sits_by_its_field_and_keeps_the_question(visitor, world, field, value):
    refused = visitor.post("/studio/new/", {"question": QUESTION, "level": "deep", field: value})
    page = parsed(refused)
    assert (refused.status_code, Run.objects.count()) == (422, 0)
    assert region(page, f"id_{field}_error")
    assert region(page, "id_question") == QUESTION
    assert page.xpath("//input[@name='level'][@checked]/@value") == ["deep"]


def test_a_citation_opens_its_own_quote_in_the_stored_page(visitor, world):
    sources = world.ask("verified")["sources"]
    links = read(visitor, address(world.run)).xpath("//*[@id='answer']//a[@class='citation']")
    assert len(links) == 2
    for link in links:
        source, path = sources[int(link.text) - 1], link.get("href").partition("#")[0]
        whole = read(visitor, path)
        excerpt = parsed(visitor.get(path, headers={"HX-Request": "true"}))
        assert [region(whole, "quote")] == [region(excerpt, "quote")] == source["quotes"]
        assert source["url"] in whole.xpath("//a/@href")


@pytest.mark.parametrize(
    "form", ["{}.", "- {}.", "**{}.**", "| Fact |\n|---|\n| {} |", "1. {}.", "> {}."]
)
def test_an_unsupported_sentence_is_marked_where_it_stands(visitor, world, form):
    world.model.always["writer"] = form.format("Giant kelp grows by 900 centimetres a day [Q1]")
    world.ask()
    page = read(visitor, address(world.run))
    [marked] = words(page, "//*[@id='answer']//mark")
    [flag] = page.xpath("//a[@class='flag']/@href")
    assert marked.startswith("Giant kelp grows by 900")
    assert "*" not in marked
    assert "900" in region(page, flag[1:])
    assert "unsupported by their sources: 1" in region(page, "standing")
    assert "UNVERIFIED" in region(page, "answer")


def test_text_from_users_models_and_pages_stays_text(visitor, world):
    markup = "<script>alert(1)</script><img src=//example.org/x>"
    world.finds(world.web.serve("/odd", servers.article(markup.replace("<", "&lt;"), f"{GROWTH}.")))
    world.model.always["writer"] = (
        f"{GROWTH} [Q1]. {markup} ![a](http://example.org/a.png) [b](javascript:alert(1)) "
        f"<http://example.org> \ue0000\ue001 &#xE000;0&#57345;\n\n```{markup}\n{markup}\n```"
    )
    world.ask(question=f"{QUESTION} {markup}")
    page = read(visitor, address(world.run))
    assert markup in words(page, "//h1")[0]
    assert markup in region(page, "answer")
    assert not page.xpath("//main//script | //main//img | //*[@style]")
    prose = "//*[contains(@class, 'prose')]"
    assert len(page.xpath(f"{prose}//a[not(@class='flag')]")) == 1


def test_an_unknown_cost_is_never_shown_as_zero(visitor, world):
    world.settings.FORGE_MODEL = "openai:unpriced"
    world.ask()
    run = read(visitor, address(world.run))
    shown = [
        *(region(run, name) for name in ("totals", "canvas", "lanes")),
        region(read(visitor, "/studio/"), "found"),
        region(read(visitor, "/studio/providers/"), "models"),
        words(read(visitor, "/studio/new/"), "//*[@class='record']")[0],
    ]
    for text in shown:
        assert "unknown" in text
        assert "$0.00" not in text


def test_costs_and_success_rates_are_those_of_the_log(visitor, world):
    world.model.script["planner"] = [lambda call: call.refuse(500)]
    world.finds(*world.pages, f"{world.web.url}/gone")
    cost = f"${world.ask()['cost_usd']:.4f}"
    assert cost in region(read(visitor, address(world.run)), "totals")
    assert words(read(visitor, "/studio/new/"), "//*[@class='record']")[0].startswith(cost)
    page = read(visitor, "/studio/providers/")
    calls, rate, _, tokens, total = words(page, "//*[@id='models']//tbody//td")
    assert (calls, rate, tokens, total) == ("4", "75%", "3,600", cost)
    assert words(page, "//tr[th/text()='read']/td")[1:3] == ["3", "66%"]
    assert "Not configured" in words(page, "//*[@data-provider='anthropic']")[0]
    assert "Configured" in words(page, "//*[@data-provider='openai']")[0]
    assert "sk-openai-secret" not in visitor.get("/studio/providers/").content.decode()


def test_replay_shows_each_moment_as_it_was_whichever_way_it_is_reached(visitor, world):
    world.model.script["reviewer"] = [partial(servers.reviewer, rejecting="Farms")]
    world.ask("verified")
    logged = list(events.after(world.run.id))

    def at(number):
        page = read(visitor, address(world.run), at=number)
        return [region(page, name) for name in ("standing", "canvas", "answer", "lanes", "board")]

    numbers = range(1, len(logged) + 1, 3)
    assert [at(n) for n in numbers] == [at(n) for n in reversed(numbers)][::-1]
    drafted = next(event.number for event in logged if event.kind == "draft.written")
    assert GROWTH not in at(drafted - 1)[2]
    assert GROWTH in at(drafted)[2]
    assert "Unchecked draft" in at(drafted)[2]
    assert "sent back 0 of 2" in at(drafted)[1]
    assert "sent back 0 of 2" not in at(len(logged))[1]


def test_the_timeline_shows_parallel_work_side_by_side(visitor, world):
    world.model.latency = 0.1
    world.ask("deep")
    page = read(visitor, address(world.run))

    def span(agent):
        bar = page.xpath(f"//tr[@data-agent='{agent}']//rect[@class='step']")[0]
        start, width = (float(bar.get(name).rstrip("%")) for name in ("x", "width"))
        return start, start + width

    starts, ends = zip(*(span(f"researcher-{n}") for n in (1, 2, 3)), strict=True)
    assert max(starts) < min(ends) <= span("writer")[1]
    assert span("lead")[0] < min(starts)


def test_a_longer_log_takes_no_more_queries(visitor, world):
    def queries(posts):
        run = runs.create(QUESTION, team_for("quick"))
        for number in range(posts):
            events.append(
                run.id, log.Posted(step="a.1", agent="a", text=f"{number}", quotes=["Q1"])
            )
        with CaptureQueriesContext(connection) as made:
            read(visitor, address(run))
            read(visitor, "/studio/")
        return len(made)

    assert queries(1) == queries(100)


def test_a_run_is_cancelled_once_and_forked_with_an_instruction(visitor, world):
    queued = runs.create(QUESTION, team_for("quick"))
    visitor.post(f"{address(queued)}cancel")
    again = parsed(visitor.post(f"{address(queued)}cancel", follow=True))
    assert "Cancelled" in region(again, "standing")
    assert "already ended" in region(again, "main")

    world.ask()
    asked = {"step": "writer.1", "instruction": "Be brief."}
    forked = visitor.post(f"{address(world.run)}fork/", asked)["Location"]
    finish(fork := Run.objects.latest("created_at"))
    page = read(visitor, forked)
    assert Report(fork.id).state.forked.parent == world.run.id
    assert "Be brief." in region(page, "standing")
    assert words(page, "//*[@id='canvas']/svg")[0].count("Reused") == 2
    assert "1 run" in words(read(visitor, "/studio/new/"), "//*[@class='record']")[0]
    assert words(read(visitor, "/studio/providers/"), "//tr[th/text()='read']/td")[1] == "2"

import logging

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from missions.repair import approvals
from studio import runs
from studio.deliveries import outbox
from studio.deliveries.models import Delivery
from studio.engine.worker import work
from studio.models import Run
from studio.telegram import api, commands
from studio.telegram.announcements import announce
from studio.telegram.text import Message
from studio.tools.reader import Snapshot
from tests.away.bot_api import CHAT, SECRET, STRANGER, TOKEN, deliver_all, shown
from tests.studio.world import GROWTH

AWKWARD = ["<b>", "&amp;", "😀" * 700, "海带。" * 500, "word " * 300, "\n\n", "x" * 3000, " "]


@given(st.lists(st.tuples(st.sampled_from(AWKWARD), st.sampled_from(["", "b", "pre"])), max_size=9))
def test_any_text_arrives_whole_in_parts_that_telegram_accepts(pieces):
    message = Message()
    for text, tag in pieces:
        message.add(text, tag)

    parts = [shown(part) for part in message.parts() if message.text.strip()]

    assert None not in parts
    assert "".join("".join(parts).split()) == "".join(message.text.split())


def test_markdown_is_styled_and_its_html_stays_text():
    source = "## Kelp\n\n**Fast** <a href='x'>&lt;</a> `a<b` [1]\n\n1. one\n2. two\n\n[1]: hidden"

    assert Message().markdown(source).parts() == [
        "<b>Kelp</b>\n<b>Fast</b> &lt;a href='x'&gt;&lt;&lt;/a&gt; <code>a&lt;b</code> [1]\n\n"
        "1. one\n2. two\n\n[1]: hidden"
    ]


def test_no_part_has_more_styles_than_telegram_shows():
    parts = Message().markdown("No **[unsupported]** " * 150).parts()

    assert [part.count("<b>") for part in parts] == [90, 60]


@pytest.mark.parametrize(
    ("text", "started"),
    [
        ("/forge Why?", [("verified", "Why?")]),
        ("/Forge@kelp_bot  Deep\nWhy <b>?", [("deep", "Why <b>?")]),
        ("/forge quickly, why?", [("verified", "quickly, why?")]),
        ("/forge quick: Why?", [("quick", "Why?")]),
        ("/forge quick", []),
        ("/forget it", []),
    ],
)
def test_a_command_is_read_as_people_type_it_and_handled_once(world, bot, text, started):
    update = bot.update(text)
    commands.handle(update)
    commands.handle(update)
    deliver_all()

    assert list(Run.objects.values_list("level", "question")) == started
    (reply,) = bot.texts()
    assert reply.endswith(started[0][1]) if started else reply == commands.USAGE


def test_strangers_start_nothing_and_cannot_flood_the_outbox(world, bot):
    for chat in [STRANGER] * 3 + list(range(1, 40)):
        commands.handle(bot.update("/forge Why?", chat))
    deliver_all()

    assert not Run.objects.exists()
    assert bot.texts(STRANGER) == [f"This chat's id is {STRANGER}."]
    assert len(bot.sent) == commands.STRANGERS_A_MINUTE


def test_a_chats_answer_goes_to_that_chat_alone_and_other_work_to_all(world, bot, settings):
    settings.TELEGRAM_CHAT_IDS = [str(CHAT), "-7"]
    world.ask(question="Before the bot was on?")
    announce()
    commands.handle(bot.update("/forge quick Mine?"))
    work(runs.claim(Run.objects.get(question="Mine?").id))
    world.model.always["planner"] = lambda call: call.refuse(401, "Bad <key>.")
    world.ask(question="From a terminal?")
    announce()
    announce()
    deliver_all()

    _started, answer, failure = bot.texts()
    assert GROWTH in answer
    assert "quick · $0.00" in answer
    assert "http" not in failure, "there is no link without FORGE_PUBLIC_URL"
    assert failure.startswith("❌ From a terminal?")
    assert "Bad <key>." in failure
    assert bot.texts(-7) == [failure]


def test_a_verdict_and_a_waiting_approval_each_send_a_line_and_a_link(lab, bot, settings):
    settings.FORGE_PUBLIC_URL = "https://forge.example"
    announce()
    verified = lab.run("print('accuracy: 0.8')")
    broken = lab.run("oops\n", mode="repair", change_budget={"allowed_paths": ["main.py"]})
    diff = b"--- a/main.py\n+++ b/main.py\n@@ -1 +1 @@\n-oops\n+pass\n"
    approvals.offer(broken, diff, "", None, ring=False)
    announce()
    announce()
    deliver_all()

    verdict, waiting = (text.splitlines() for text in bot.texts())
    assert verdict[0].startswith("✅ VERIFIED: paper.txt")
    assert verdict[1:] == [f"https://forge.example/missions/{verified.pk}/"]
    assert "waits for approval" in waiting[0]
    assert waiting[1:] == [f"https://forge.example/missions/{broken.pk}/"]


def test_a_long_message_goes_on_from_the_part_that_failed_and_keeps_its_place(bot):
    outbox.tell_all("long", "a" * 4000 + "\n\n" + "b" * 4000)
    outbox.tell_all("short", "c")
    bot.refuse = lambda text: text[0] == "b" and not bot.refused and (502, {})
    deliver_all()
    assert [text[0] for text in bot.texts()] == ["a"]

    Delivery.objects.update(due_at=timezone.now())
    deliver_all()

    assert [text[0] for text in bot.texts()] == ["a", "b", "c"]


def test_a_refusal_is_recorded_and_the_token_is_in_no_log(bot, caplog, settings):
    caplog.set_level(logging.DEBUG)
    bot.refuse = lambda text: (400, {"migrate_to_chat_id": -100123})
    outbox.tell_all("moved", "Hello")
    deliver_all()
    settings.TELEGRAM_BASE_URL = "http://[bad"
    outbox.tell_all("unreachable", "Hello")
    deliver_all()

    moved, unreachable = Delivery.objects.order_by("pk")
    assert (moved.status, unreachable.status, unreachable.failures) == ("FAILED", "PENDING", 1)
    assert "-100123" in moved.error
    assert "/sendMessage" in caplog.text
    assert SECRET not in caplog.text + moved.error + unreachable.error


def test_a_command_for_another_bot_starts_nothing(world, bot):
    for text in ("/forge@other_bot Why?", "/help@other_bot"):
        commands.handle(bot.update(text))

    assert not Run.objects.exists()
    assert not Delivery.objects.exists()


def test_a_server_that_says_no_more_than_ok_gets_each_message_once(world, bot):
    api._username.cache_clear()
    del bot.routes[f"/bot{TOKEN}/getMe"]
    bot.serve(f"/bot{TOKEN}/sendMessage", {"ok": True})
    commands.handle(bot.update("/forge@kelp_bot Why?"))
    deliver_all()

    assert Run.objects.count() == 1
    assert Delivery.objects.get(run=None).status == "DONE"


def test_a_chat_hears_of_a_fault_that_kept_its_run_from_starting(world, bot, monkeypatch):
    def broken(*_):
        raise OSError("/a/private/path")

    monkeypatch.setattr(runs, "create", broken)
    commands.handle(bot.update("/forge Why?"))
    deliver_all()

    assert bot.texts() == ["❌ A fault in Research Forge (OSError)."]


def test_an_answer_from_attached_files_stays_out_of_the_chats(world, bot):
    announce()
    assert GROWTH in world.ask(files=[Snapshot("", "Notes", f"{GROWTH}.")])["answer"]
    announce()
    deliver_all()

    (told,) = bot.texts()
    assert ("attached files" in told, GROWTH in told) == (True, False)

import asyncio
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from evidence.errors import Unavailable
from studio import review
from studio.spending import balance, ledger
from studio.spending.models import Charge, SpendingDay
from tests.away.bot_api import deliver_all
from tests.studio.servers import planner

SPENDER = """
import asyncio, django
django.setup()
from studio.spending.ledger import charging

async def call():
    async with charging("model", 0.5) as charge:
        await asyncio.sleep(0.05)
        charge.cost_usd = 0.25

async def main():
    print(flush=True)
    input()
    print((await asyncio.gather(*(call() for _ in range(12)), return_exceptions=True)).count(None))

asyncio.run(main())
"""


def spend(usd, days_ago=0, **fields):
    at = timezone.now() - timedelta(days=days_ago)
    day, _ = SpendingDay.objects.get_or_create(date=at.date())
    day.charges.create(at=at, **{"reserved_usd": usd, "cost_usd": usd} | fields)


def test_processes_calling_at_once_use_the_default_cap_and_do_not_pass_it(
    transactional_db, monkeypatch
):
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "forge_site.settings")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    spenders = [subprocess.Popen([sys.executable, "-c", SPENDER], **pipes) for _ in range(3)]
    for spender in spenders:
        spender.stdout.readline()
    for spender in spenders:
        spender.stdin.write(b"\n")
        spender.stdin.flush()

    # The twentieth call would have had to reserve up to $5.25.
    assert sum(int(spender.communicate()[0]) for spender in spenders) == 19
    assert ledger.spend(Charge.objects.all()).at_most_usd == 4.75


def test_the_cap_counts_today_only_and_stops_runs_and_reviews_before_any_call(world):
    spend(5, days_ago=1)
    answered = world.ask()
    today = ledger.spend(Charge.objects.filter(day=timezone.now().date()))
    spend(5 - today.known_usd)
    world.model.calls.clear()

    refused = world.ask()
    with pytest.raises(Unavailable, match="daily cap"):
        review.judge([("Kelp grows.", ["Kelp grows."])])

    assert today.known_usd == pytest.approx(answered["cost_usd"])
    assert refused["status"] == "FAILED"
    assert "FORGE_DAILY_COST_USD" in refused["warnings"][0]
    assert not world.model.calls


def test_a_call_that_a_dead_process_left_open_counts_in_full_but_free_calls_go_on(transactional_db):
    spend(5, cost_usd=None, open_until=timezone.now())

    async def call(usd):
        async with ledger.charging("model", usd):
            return True

    assert asyncio.run(call(0))
    with pytest.raises(Unavailable):
        asyncio.run(call(0.01))


def test_the_balance_comes_from_the_account_then_the_key_then_the_user(world):
    def read():
        balance.watch(afresh=True)
        return balance.standing().source, balance.standing().usd

    assert read() == ("none", None)
    spend(1)
    balance.enter(20)
    spend(3)
    assert read() == ("entered", 17)

    world.use("openrouter")
    world.model.serve("/v1/credits", {"error": {"code": 403}}, status=403)
    world.model.serve("/v1/key", {"data": {"limit": None, "limit_remaining": None}})
    assert read() == ("entered", 17)
    world.model.serve("/v1/key", {"data": {"limit": 10, "limit_remaining": 0}})
    assert read() == ("key", 0)
    world.model.serve("/v1/credits", {"data": {"total_credits": 50, "total_usage": 41.5}})
    assert read() == ("account", 8.5)

    world.model.serve("/v1/credits", "", status=502)
    assert read() == ("account", 8.5)
    assert "502" in balance.standing().error


def test_a_low_balance_is_amber_and_notifies_once_until_it_recovers(bot, desk):
    desk.post("/status/", {"usd": "3"})
    assert 'stat warn" id="balance"' not in desk.get("/status/").text
    for _ in range(3):
        spend(0.6)
        balance.watch()
    assert 'stat warn" id="balance"' in desk.get("/status/").text
    balance.enter(10)
    spend(9.5)
    balance.watch()
    deliver_all()

    first, second = bot.texts()
    assert "$1.80 left" in first
    assert "$0.50 left" in second


def test_a_model_that_was_taken_as_free_is_capped_once_it_reports_a_cost(world, settings):
    settings.FORGE_MODEL, settings.FORGE_DAILY_COST_USD = "openai:unlisted", 0.25
    world.model.always["planner"] = lambda call: call.reply(planner(call), cost=0.1)

    ended = [world.ask() for _ in range(3)]

    assert "daily cap" in str(ended[-1]["warnings"])
    assert ledger.spend(Charge.objects.all()).known_usd <= 0.25

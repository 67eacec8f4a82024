"""How long a chat waits."""

import statistics
import time

from django.conf import settings

from studio.models import Run
from tests.away.bot_api import BotApi
from tests.benchmarks.table import Row
from tests.missions.lab import eventually
from tests.server import running_server
from tests.studio.world import QUESTION, World


def _one_question(bot):
    bot.sent.clear()
    began, clock = time.monotonic(), time.time() - time.monotonic()
    bot.write(f"/forge quick {QUESTION}")
    eventually(lambda: len(bot.sent) == 2)
    ended = Run.objects.latest("created_at").finished_at.timestamp() - clock
    return bot.sent[0][2] - began, bot.sent[1][2] - ended


def rows(options):
    with (
        World(settings) as world,
        BotApi() as bot,
        running_server(options.folder, **world.environment() | bot.environment()),
    ):
        replies, answers = zip(*(_one_question(bot) for _ in range(9)), strict=True)
    yield Row("Telegram: from `/forge` to its reply", statistics.median(replies))
    yield Row("Telegram: from a run's end to its answer", statistics.median(answers))

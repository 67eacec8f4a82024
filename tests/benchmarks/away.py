"""An idle server's cost, and how long a chat waits. Run as `python -m tests.benchmarks.away`."""

import os
import statistics
import tempfile
import time

import django
import psutil

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from django.conf import settings  # noqa: E402

from studio.models import Run  # noqa: E402
from tests.away.bot_api import BotApi  # noqa: E402
from tests.missions.lab import eventually, forge  # noqa: E402
from tests.server import running_server  # noqa: E402
from tests.studio.world import QUESTION, World  # noqa: E402

IDLE_SECONDS = 30


def idle(server):
    time.sleep(3)
    processes = [parent := psutil.Process(server.process.pid), *parent.children()]
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    time.sleep(IDLE_SECONDS)
    used = sum(sum(each.cpu_times()[:2]) for each in processes) - before
    megabytes = sum(each.memory_info().rss for each in processes) / 1e6
    print(f"idle, with the broker: {used / IDLE_SECONDS:.2%} of a core, {megabytes:.0f} MB")


def one_question(bot):
    bot.sent.clear()
    began, clock = time.monotonic(), time.time() - time.monotonic()
    bot.write(f"/forge quick {QUESTION}")
    eventually(lambda: len(bot.sent) == 2)
    ended = Run.objects.latest("created_at").finished_at.timestamp() - clock
    return bot.sent[0][2] - began, bot.sent[1][2] - ended


def main():
    with World(settings) as world, BotApi() as bot, tempfile.TemporaryDirectory() as folder:
        env = world.environment() | bot.environment()
        with running_server(folder, **env) as server:
            idle(server)
            replies, answers = zip(*(one_question(bot) for _ in range(9)), strict=True)
            print(f"/forge to its reply: {statistics.median(replies) * 1000:.0f} ms")
            print(f"a run's end to its answer: {statistics.median(answers) * 1000:.0f} ms")
            with server.client(forge("token").stdout.strip()) as client:
                for path in ("/healthz", "/api/status", "/metrics"):
                    times = [client.get(path).elapsed.total_seconds() for _ in range(21)]
                    print(f"{path}: {statistics.median(times) * 1000:.0f} ms")
    print(f"load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()

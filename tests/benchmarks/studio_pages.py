"""How fast Studio's pages answer with a 10,000-event run among 1,000 others.

    python -m tests.benchmarks.studio_pages [--repeats 20]

The logs are copies of a real `deep` run's, against a loopback model. Pages come from `forge serve`.
"""

import argparse
import itertools
import os
import time
from datetime import timedelta

from tests.benchmarks.pages import MANY, WATCH, median_ms  # starts Django

# isort: split
import httpx2
from django.conf import settings
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from evidence import events
from evidence.models import Event, Log
from evidence.owner import owner
from forge_site.database import ensure_migrated
from missions import sandbox
from studio.log import entries as log
from studio.models import Run
from tests.browser import chromium
from tests.server import running_server
from tests.studio.world import World

OTHER_RUNS = 1000


def copied(original, logged):
    run = Run.objects.create(question=original.question, level="deep", status=original.status)
    own = Log.objects.create(pk=run.pk, last_number=len(logged))
    Event.objects.bulk_create(
        Event(log=own, number=n, kind=kind, data=data, at=run.created_at + timedelta(seconds=n / 9))
        for n, (kind, data) in enumerate(logged, 1)
    )
    return run


def further_work(logged):
    """The run's calls, quotes and posts over and over, each time under new names."""
    calls = [pair for pair in logged if pair[0].startswith(("model.", "tool.", "quote.", "board."))]
    for turn in itertools.count():
        for kind, data in calls:
            names = {"key", "input", "id"} & data.keys()
            yield kind, data | {name: f"{data[name]}{turn:05}" for name in names}


def fill():
    with World(settings) as world:
        world.ask("deep")
    logged = list(events.after(world.run.id).values_list("kind", "data"))
    for _ in range(OTHER_RUNS):
        copied(world.run, logged)
    more = itertools.islice(further_work(logged), MANY - len(logged))
    return copied(world.run, [*logged[:-1], *more, logged[-1]]), world.run


def answers(server, long, usual, repeats):
    counting = Client(SERVER_NAME="localhost")
    counting.force_login(owner())
    cookies = {name: cookie.value for name, cookie in counting.cookies.items()}
    address = f"/studio/runs/{long.pk}/"
    pages = {
        "a usual run": lambda n: f"/studio/runs/{usual.pk}/",
        "the long run": lambda n: address,
        "its replay, forwards": lambda n: f"{address}?at={5000 + 170 * n}",
        "its replay, backwards": lambda n: f"{address}?at={8000 - 170 * n}",
        "the list": lambda n: "/studio/",
        "new run": lambda n: "/studio/new/",
        "providers": lambda n: "/studio/providers/",
        "the designer": lambda n: "/studio/designer/?from=proposal",
    }
    with httpx2.Client(base_url=server.url, cookies=cookies, trust_env=False, timeout=60) as client:

        def seconds(path):
            return client.get(path).raise_for_status().elapsed.total_seconds()

        seconds(pages["a usual run"](0))
        print(median_ms(lambda _: seconds(address), 1), "the long run, first read")
        for name, path in pages.items():
            with CaptureQueriesContext(connection) as queries:
                counting.get(path(0))
            taken = median_ms(lambda n, path=path: seconds(path(n)), repeats)
            print(taken, f"{len(queries):3} queries  {name}")


def arrival(server, run, repeats):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(server.sign_in)
        page.goto(f"{server.url}/studio/runs/{run.pk}/")
        page.wait_for_selector("#log .line")

        def measure(number):
            text = f"news {number}."
            page.evaluate(WATCH, ["board", text])
            time.sleep(0.1 + number * 0.037 % 0.1)  # out of step with the server's poller
            post = log.Posted(step="lead.1", agent="lead", text=text, quotes=[])
            sent = events.append(run.pk, post).at.timestamp()
            return page.evaluate("seen") / 1000 - sent

        print(median_ms(measure, repeats), "from another process's event to the long run's board")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=20)
    repeats = parser.parse_args().repeats
    ensure_migrated()
    long, usual = fill()
    with running_server(settings.FORGE_SCRATCH) as server:
        answers(server, long, usual, repeats)
        arrival(server, long, repeats)
    sandbox.broker().stop()
    print(f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()

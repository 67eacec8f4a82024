"""Studio's pages and API among 10,000 runs, one of which has 10,000 events.

The runs are copies of a `deep` run against a loopback model. All have its tallies, and the newest
500 its log. Times are medians of requests to `forge serve`, but for the first read.
"""

import copy
import itertools
import os
import time
import uuid
from datetime import timedelta
from statistics import median

from django.conf import settings

from evidence import events
from evidence.models import Event, Log
from studio.log import entries as log
from studio.log.models import Tally
from studio.models import Run
from tests.benchmarks.crowd import WATCH
from tests.benchmarks.measuring import timed
from tests.benchmarks.serving import served
from tests.benchmarks.table import Row
from tests.browser import chromium
from tests.studio.world import World

RUNS, LOGGED_RUNS, EVENTS = 10_000, 500, 10_000
ADDRESSES = {
    "a usual run's page": "/studio/runs/{usual}/",
    "the long run's page": "/studio/runs/{long}/",
    "the list": "/studio/",
    "a search of the list": "/studio/?q=nowhere",
    "New run": "/studio/new/",
    "providers": "/studio/providers/",
    "the designer, with 14 members": "/studio/designer/?from=proposal",
    "the API's list": "/api/research",
    "a usual run through the API": "/api/research/{usual}",
    "the long run through the API": "/api/research/{long}",
}


def _like(row, **changes):
    vars(other := copy.copy(row)).update(changes)
    return other


def _log(run, logged):
    own = Log.objects.create(pk=run.pk, last_number=len(logged))
    Event.objects.bulk_create(
        Event(log=own, number=n, kind=kind, data=data, at=run.created_at + timedelta(seconds=n / 9))
        for n, (kind, data) in enumerate(logged, 1)
    )


def _further_work(logged):
    """The run's calls, quotes and posts over and over, each time under new names."""
    calls = [pair for pair in logged if pair[0].startswith(("model.", "tool.", "quote.", "board."))]
    for turn in itertools.count():
        for kind, data in calls:
            names = {"key", "input", "id"} & data.keys()
            yield kind, data | {name: f"{data[name]}{turn:05}" for name in names}


def fill():
    with World(settings) as world:
        world.ask("deep")
    usual, tallies = Run.objects.get(), list(Tally.objects.all())
    logged = list(events.after(usual.id).values_list("kind", "data"))
    long, *others = runs = Run.objects.bulk_create(
        _like(usual, id=uuid.uuid4(), created_at=usual.created_at - timedelta(seconds=n))
        for n in range(1, RUNS)
    )
    Tally.objects.bulk_create(_like(t, id=None, run_id=run.id) for run in runs for t in tallies)
    for run in others[:LOGGED_RUNS]:
        _log(run, logged)
    more = itertools.islice(_further_work(logged), EVENTS - len(logged))
    _log(long, [*logged[:-1], *more, logged[-1]])
    return {"usual": usual.id, "long": long.id}


def _arrivals(server, runs):
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with chromium() as browser:
        page = browser.new_page()
        page.goto(server.sign_in)

        def arrival(run_id, number):
            page.evaluate(WATCH, ["board", text := f"news {number}."])
            time.sleep(0.1 + number * 0.037 % 0.1)  # out of step with the server's poller
            post = log.Posted(step="lead.1", agent="lead", text=text, quotes=[])
            return -events.append(run_id, post).at.timestamp() + page.evaluate("seen") / 1000

        for name, run_id in runs.items():
            page.goto(f"{server.url}/studio/runs/{run_id}/")
            page.wait_for_selector("#log .line")
            seconds = median(arrival(run_id, number) for number in range(9))
            yield Row(f"Chromium: another process's event to the {name} run's board", seconds)


def rows(options):
    runs, size = fill(), f"{RUNS:,} runs"
    with served(options.folder) as forge:

        def seconds(run_id, query=""):
            address = f"/studio/runs/{run_id}/{query}"
            return timed(lambda: forge.pages.get(address).raise_for_status())

        seconds(runs["usual"])
        yield Row(f"{size}: the first read of the long run", seconds(runs["long"]))
        for work, path in ADDRESSES.items():
            yield forge.get(f"{size}: {work}", path.format(**runs))
        for way, places in {"on": range(5000, 6500, 170), "back": range(8000, 6500, -170)}.items():
            step = median(seconds(runs["long"], f"?at={at}") for at in places)
            yield Row(f"{size}: a step {way} in the long run's replay", step)
        yield from _arrivals(forge.server, runs)

"""100,000 missions, a log of 10,000 events, and 200 open sockets.

With TEST_PROFILE=team it runs on PostgreSQL.
"""

import copy
import os
import statistics
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import timedelta

from django.db import connection
from websockets.sync.client import connect

from evidence import events
from evidence.models import Event, Log
from missions.events import RunOutput, StatusChanged
from missions.models import Attempt, Operation, Task
from tests.benchmarks.measuring import timed
from tests.benchmarks.serving import EMPTY, served
from tests.benchmarks.table import Row
from tests.browser import chromium
from tests.missions.lab import Lab

MISSIONS, EVENTS, SOCKETS = 100_000, 10_000, 200
ADDRESSES = {
    "the list": "/missions/",
    "its last page": "/missions/?page=9999",
    "filtered by verdict": "/missions/?state=VERIFIED",
    "those under way": "/missions/?state=active",
    "searched": "/missions/?q=growth+777",
    "searched in vain": "/missions/?q=abcdef0",
    "one mission": "/missions/{id}/",
    "choosing one to compare with": "/missions/{id}/compare/",
    "the desk": "/admin/",
    "the desk's ledger": "/admin/missions/operation/",
    "the status page": "/status/",
    "`/metrics`": "/metrics",
    "the API's first page": "/v1/missions",
    "the API's last page, filtered": "/v1/missions?status=COMPLETED&offset=99950",
}
# Resolves with the time at which `text` is first in the element.
WATCH = """([id, text]) => { window.seen = new Promise((resolve) => {
  const element = document.getElementById(id);
  new MutationObserver((changes, observer) => {
    if (!changes.some((change) => change.target.textContent.includes(text))) return;
    observer.disconnect();
    resolve(Date.now());
  }).observe(element, { childList: true, subtree: true });
}) }"""


def _output(text):
    return RunOutput(repeat=1, stream="stdout", text=f"{text}\n", skipped=False)


def _status(text):
    return StatusChanged(status="RUNNING", message=text)


def _like(row, **changes):
    vars(other := copy.copy(row)).update(changes)
    return other


def _fill(mission):
    """Copies of one mission with its task, attempt and run, five minutes apart."""
    task, attempt, run = Task.objects.get(), Attempt.objects.get(), Operation.objects.get(repeat=1)
    for start in range(1, MISSIONS, 5000):
        made = []
        for n in range(start, min(start + 5000, MISSIONS)):
            key, at = uuid.uuid4(), mission.created_at - timedelta(minutes=5 * n)
            title, same = f"Study {n} of wages and growth", {"id": key, "created_at": at}
            made.append(
                (
                    _like(mission, **same, title=title, finished_at=at + timedelta(seconds=1)),
                    _like(task, **same, mission_id=key),
                    _like(attempt, **same, task_id=key),
                    _like(run, key=key.hex, task_id=key, created_at=at),
                )
            )
        for of_a_kind in zip(*made, strict=True):
            type(of_a_kind[0]).objects.bulk_create(of_a_kind, 500)
    log = Log.objects.get(pk=mission.pk)
    Event.objects.bulk_create(
        Event(log=log, number=n, kind="run.output", data=_output(f"step {n}").model_dump())
        for n in range(log.last_number + 1, EVENTS + 1)
    )
    Log.objects.filter(pk=log.pk).update(last_number=EVENTS)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have, over a year


def _sockets(forge, mission):
    address = f"ws{forge.server.url[4:]}/ws/logs/{mission.pk}?after={EVENTS}"
    cookies = {"Cookie": "; ".join(f"{k}={v}" for k, v in forge.pages.cookies.items())}
    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        sockets = []

        def join(_):
            socket = connect(
                address, origin=forge.server.url, additional_headers=cookies, proxy=None
            )
            sockets.append(stack.enter_context(socket))

        def news():
            events.append(mission.pk, _output("to all"))
            for socket in sockets:
                assert "to all" in socket.recv(60)

        yield Row(
            f"{SOCKETS} sockets: opening all", timed(lambda: [*pool.map(join, range(SOCKETS))])
        )
        seconds = statistics.median(timed(news) for _ in range(7))
        yield Row(f"{SOCKETS} sockets: from an event until all have it", seconds)
        yield forge.get(f"{SOCKETS} sockets: the list of missions meanwhile", "/missions/")


def _in_the_browser(forge, mission):
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    with chromium() as browser:
        page = browser.new_page()
        page.goto(forge.server.sign_in)

        def opening():
            page.goto("about:blank")
            page.goto(forge.server.url + mission.get_absolute_url(), wait_until="commit")
            page.wait_for_selector("#log .line")
            return page.evaluate("performance.now()") / 1000

        def arrival(element, entry, number):
            page.evaluate(WATCH, [element, text := f"news {number}."])
            time.sleep(0.1 + number * 0.037 % 0.1)  # out of step with the server's poller
            sent = events.append(mission.pk, entry(text)).at.timestamp()
            return page.evaluate("seen") / 1000 - sent

        seconds = statistics.median(opening() for _ in range(3))
        yield Row(f"Chromium: opening a mission with {EVENTS:,} events", seconds)
        for element, entry in (("log", _output), ("verdict", _status)):
            seconds = statistics.median(arrival(element, entry, n) for n in range(9))
            yield Row(f"Chromium: from another process's event to the page's {element}", seconds)


def rows(options):
    lab = Lab(options.folder)
    spec = lab.frozen(execution={"run_argv": EMPTY})
    mission = lab.run(execution={"run_argv": EMPTY})
    _fill(mission)
    with served(lab.folder) as forge:
        size = f"{MISSIONS:,} missions, {connection.display_name}"
        for work, path in ADDRESSES.items():
            yield forge.get(f"{size}: {work}", path.format(id=mission.pk))
        seconds = statistics.median(timed(lambda: forge.verify(spec)) for _ in range(7))
        yield Row(f"{size}: the empty experiment", seconds)
        yield Row(f"{size}: 20 at once", timed(lambda: forge.verify(*[spec] * 20)))
        yield from _sockets(forge, mission)
        yield from _in_the_browser(forge, mission)

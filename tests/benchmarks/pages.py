"""How fast pages answer with 10,000 missions and a 10,000-event log, and how soon an event shows.

    python -m tests.benchmarks.pages [--repeats 20]

Everything goes through a real `forge serve` and Chromium, in a data folder of its own.
"""

import argparse
import copy
import os
import statistics
import tempfile
import time
import uuid
from pathlib import Path

import django

os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", DJANGO_ALLOW_ASYNC_UNSAFE="1")
django.setup()

import httpx2  # noqa: E402
from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from evidence import events  # noqa: E402
from evidence.models import Event, Log  # noqa: E402
from evidence.owner import owner  # noqa: E402
from forge_site.database import ensure_migrated  # noqa: E402
from missions import sandbox  # noqa: E402
from missions.events import RunOutput, StatusChanged  # noqa: E402
from missions.models import Mission  # noqa: E402
from tests.browser import chromium  # noqa: E402
from tests.missions.lab import forge  # noqa: E402
from tests.server import running_server  # noqa: E402

MANY = 10_000
# Resolves with the time at which `text` is first in the element.
WATCH = """([id, text]) => { window.seen = new Promise((resolve) => {
  const element = document.getElementById(id);
  new MutationObserver((changes, observer) => {
    if (!changes.some((change) => change.target.textContent.includes(text))) return;
    observer.disconnect();
    resolve(Date.now());
  }).observe(element, { childList: true, subtree: true });
}) }"""


def output(text):
    return RunOutput(repeat=1, stream="stdout", text=f"{text}\n", skipped=False)


def fill():
    forge("demo").check_returncode()
    mission, copies = Mission.objects.get(), []
    for number in range(MANY - 1):
        copies.append(other := copy.copy(mission))
        other.pk, other.title = uuid.uuid4(), f"Study {number} of wages and growth"
    Mission.objects.bulk_create(copies, 500)
    log = Log.objects.get(pk=mission.pk)
    Event.objects.bulk_create(
        Event(log=log, number=n, kind="run.output", data=output(f"step {n} loss 0.25").model_dump())
        for n in range(log.last_number + 1, MANY + 1)
    )
    Log.objects.filter(pk=log.pk).update(last_number=MANY)
    return mission


def median_ms(measure, repeats):
    return f"{statistics.median(measure(number) for number in range(repeats)) * 1000:5.0f} ms"


def answers(server, address, repeats):
    counting = Client(SERVER_NAME="localhost")
    counting.force_login(owner())
    cookies = {name: cookie.value for name, cookie in counting.cookies.items()}
    lists = ["", "?page=300", "?state=VERIFIED", "?q=growth+777", "?q=nowhere"]
    paths = [*(f"/missions/{query}" for query in lists), address, f"{address}?at=5000"]
    with httpx2.Client(base_url=server.url, cookies=cookies, trust_env=False) as client:
        for path in (*paths, f"{address}compare/", "/admin/"):
            with CaptureQueriesContext(connection) as queries:
                counting.get(path)

            def answer(_, path=path):
                return client.get(path).raise_for_status().elapsed.total_seconds()

            print(median_ms(answer, repeats), f"{len(queries):3} queries  {path}")


def in_the_browser(server, mission, repeats):
    with chromium() as browser:
        page = browser.new_page()
        page.goto(server.sign_in)

        def opening(_):
            page.goto("about:blank")
            page.goto(server.url + mission.get_absolute_url(), wait_until="commit")
            page.wait_for_selector("#log .line")
            return page.evaluate("performance.now()") / 1000

        def arrival(element, entry):
            def measure(number):
                text = f"news {number}."
                page.evaluate(WATCH, [element, text])
                time.sleep(0.1 + number * 0.037 % 0.1)  # out of step with the server's poller
                sent = events.append(mission.pk, entry(text)).at.timestamp()
                return page.evaluate("seen") / 1000 - sent

            return median_ms(measure, repeats)

        def status(text):
            return StatusChanged(status="RUNNING", message=text)

        print(median_ms(opening, 5), "from opening the mission until its whole log is there")
        print(arrival("log", output), "from another process's event to its line in the log")
        print(arrival("verdict", status), "from another process's event to the page's state")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--repeats", type=int, default=20)
    repeats = parser.parse_args().repeats
    ensure_migrated()
    mission = fill()
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        answers(server, mission.get_absolute_url(), repeats)
        in_the_browser(server, mission, repeats)
    sandbox.broker().stop()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()

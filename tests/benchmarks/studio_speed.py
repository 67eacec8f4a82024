"""Wall time against the critical path, and prompt size, for Studio runs.

    python -m tests.benchmarks.studio_speed [--model-seconds 2] [--repeats 5]

Every model call, search and page takes a fixed time on loopback servers. A search finds 20 pages
of about 3,000 words each. Runs go through `forge serve` and through a cold `forge ask`.
"""

import argparse
import json
import os
import random
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from sys import executable

import httpx2

from tests.studio.servers import Model, Site, article, results

FORGE = Path(executable).with_name("forge")
QUESTION = "How fast does giant kelp grow, and what limits its growth?"
SEARCH_SECONDS, PAGE_SECONDS = 1.0, 0.5
MODEL_CALLS_IN_A_ROW = {"quick": 3, "verified": 4, "deep": 4}
WORDS = """kelp forest ocean current nitrate light depth urchin otter canopy frond spore winter
    storm coast survey diver sample reef carbon harvest farm water growth season bay island"""


def page(number):
    chance = random.Random(number)

    def sentence():
        a, b, c, d, e = chance.sample(WORDS.split(), 5)
        return f"The {a} {b} of the {c} was {chance.randint(2, 999)} units above its {d} {e}."

    return article(f"Page {number}", *(" ".join(sentence() for _ in range(8)) for _ in range(30)))


def plan(call):
    return {"parts": [{"question": QUESTION, "queries": [f"kelp growth {n}"]} for n in range(3)]}


@contextmanager
def serving(environment):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = subprocess.check_output([FORGE, "token"], env=environment, text=True).strip()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([FORGE, "serve", f"--port={port}"], env=environment, **quiet) as server:
        client = httpx2.Client(
            base_url=f"http://127.0.0.1:{port}/api",
            headers={"Authorization": f"Bearer {token}"},
            transport=httpx2.HTTPTransport(retries=6),
            timeout=120,
        )
        try:
            yield client
        finally:
            server.terminate()


def asked(client, **body):
    run = client.post("research", json=body).json()
    return client.get(f"research/{run['run_id']}?wait=100").json()


def measure(name, ask, model, repeats, levels):
    ask("quick")
    for level in levels:
        times = []
        for _ in range(repeats):
            model.calls.clear()
            began = time.monotonic()
            run = ask(level)
            times.append(time.monotonic() - began)
            assert run["status"] == "SUCCEEDED", run
        path = MODEL_CALLS_IN_A_ROW[level] * model.latency + SEARCH_SECONDS + PAGE_SECONDS
        wall = statistics.median(times)
        characters = sum(len(call.system + call.prompt) for call in model.calls)
        print(
            f"{name:20} {level:9} {wall:6.2f} s for a path of {path:4.1f} s: {wall / path:.2f}×, "
            f"{characters:,} prompt characters, {len(run['sources'])} pages, "
            f"load {os.getloadavg()[0]:.1f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model-seconds", type=float, default=2)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    with (
        Model(options.model_seconds) as model,
        Site() as web,
        tempfile.TemporaryDirectory() as home,
    ):
        pages = [web.serve(f"/{n}", page(n), delay=PAGE_SECONDS) for n in range(20)]
        web.serve("/search", results(*pages), delay=SEARCH_SECONDS)
        model.always["planner"] = plan
        common = {
            "PATH": os.environ["PATH"],
            "FORGE_HOME": home,
            "FORGE_OFFLINE": "1",
            "FORGE_SEARCH_URL": web.url,
            "FORGE_FETCH_ALLOW": web.host,
        }
        openai = common | {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": f"{model.url}/v1"}
        anthropic = common | {"ANTHROPIC_API_KEY": "none", "ANTHROPIC_BASE_URL": model.url}
        with serving(openai) as client:

            def warm(level):
                return asked(client, question=QUESTION, level=level)

            measure("forge serve", warm, model, options.repeats, MODEL_CALLS_IN_A_ROW)
        for name, environment in [("openai", openai), ("anthropic", anthropic)]:

            def cold(level, environment=environment):
                command = [FORGE, "ask", QUESTION, f"--level={level}", "--json"]
                return json.loads(
                    subprocess.run(command, env=environment, capture_output=True).stdout
                )

            measure(f"forge ask, {name}", cold, model, options.repeats, ["quick", "verified"])


if __name__ == "__main__":
    main()

"""What Studio's groups share: the fixed waits, and the ways to ask."""

import json
import os

from tests.benchmarks.measuring import run
from tests.missions.lab import FORGE

MODEL_SECONDS, SEARCH_SECONDS, PAGE_SECONDS = 2, 1, 0.5


def environment(model, engine, *hosts, sdk="openai"):
    return {
        f"{sdk.upper()}_API_KEY": "none",
        f"{sdk.upper()}_BASE_URL": model.url + "/v1" * (sdk == "openai"),
        "FORGE_SEARCH_URL": engine.url,
        "FORGE_FETCH_ALLOW": ",".join(site.host for site in (engine, *hosts)),
        "FORGE_DAILY_COST_USD": "1000",
    }


def ask_server(client, question, level="quick", files=None, **more):
    asked = {"question": question, "level": level, **more}
    body = {"data": asked, "files": files} if files else {"json": asked}
    started = client.post("/api/research", **body).raise_for_status().json()
    return _answered(client.get(f"/api/research/{started['run_id']}?wait=100").json())


def ask_cold(settings, question, level="quick", *more):
    command = [FORGE, "ask", question, f"--level={level}", "--json", *more]
    return _answered(json.loads(run(*command, env=os.environ | settings)))


def _answered(report):
    assert report["status"] == "SUCCEEDED", report
    return report

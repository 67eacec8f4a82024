"""How long the panel and a whole proposal run take, against the waits that they cannot avoid.

    python -m tests.benchmarks.proposal_speed [--model-seconds 2] [--repeats 3]

Runs are unattended, through `forge serve`, with the catalogues' real rate limits.
"""

import argparse
import os
import tempfile
import time
from datetime import datetime

from tests.benchmarks.studio_speed import asked, serving
from tests.studio.proposals.stage import QUESTION, ROLES, Catalogues
from tests.studio.servers import Model, Site

MODEL_CALLS_IN_A_ROW = 6
PACING_SECONDS = 3  # between Semantic Scholar's two searches and two hops


def panel_seconds(events):
    at = {event["kind"]: datetime.fromisoformat(event["at"]) for event in events}
    return (at["expert.reviewed"] - at["panel.routed"]).total_seconds()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model-seconds", type=float, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with (
        Model(options.model_seconds) as model,
        Site() as site,
        tempfile.TemporaryDirectory() as home,
    ):
        model.ROLES = ROLES | model.ROLES
        environment = Catalogues(site).environment | {
            "PATH": os.environ["PATH"],
            "FORGE_HOME": home,
            "FORGE_OFFLINE": "1",
            "FORGE_FETCH_ALLOW": site.host,
            "OPENAI_API_KEY": "none",
            "OPENAI_BASE_URL": f"{model.url}/v1",
        }
        path = MODEL_CALLS_IN_A_ROW * model.latency + PACING_SECONDS
        with serving(environment) as client:
            for number in range(options.repeats + 1):
                began = time.monotonic()
                run = asked(client, question=QUESTION, level="proposal", unattended=True)
                wall = time.monotonic() - began
                assert run["status"] == "SUCCEEDED", run
                panel = panel_seconds(
                    client.get(f"research/{run['run_id']}/trace").json()["events"]
                )
                if number:  # The first run loads the libraries.
                    print(
                        f"five reviewers: {panel / model.latency:.2f}× one call; the run: "
                        f"{wall:.1f} s, {wall / path:.2f}× its path; load {os.getloadavg()[0]:.1f}"
                    )


if __name__ == "__main__":
    main()

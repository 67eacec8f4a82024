"""A proposal run and its panel, against the waits that they cannot avoid.

The run is unattended, through the API, with 2 s for a model call and the catalogues' real rate
limits. Its path is six calls, and 3 s between Semantic Scholar's two searches and two hops.
"""

from datetime import datetime

from tests.benchmarks.serving import served
from tests.benchmarks.studio_stage import MODEL_SECONDS, ask_server, environment
from tests.benchmarks.table import Row
from tests.studio.proposals.stage import QUESTION, ROLES, Catalogues
from tests.studio.servers import Model, Site


def rows(options):
    with Model() as model, Site() as site:
        model.ROLES = ROLES | model.ROLES
        settings = environment(model, site) | Catalogues(site).environment
        with served(options.folder, **settings) as forge:
            for model.latency in (0, MODEL_SECONDS):  # The first run loads the libraries.
                run = ask_server(forge.api, QUESTION, "proposal", unattended=True)
            events = forge.api.get(f"/api/research/{run['run_id']}/trace").json()["events"]
    at = {event["kind"]: datetime.fromisoformat(event["at"]).timestamp() for event in events}
    whole = at["run.finished"] - at["run.created"]
    panel = at["expert.reviewed"] - at["panel.routed"]
    yield Row("Studio `proposal`, through the API", whole, "its path", 6 * MODEL_SECONDS + 3, 1.15)
    yield Row("Its five reviewers", panel, "one model call", MODEL_SECONDS)

"""A model, a search engine and two pages, with the settings that point at them."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path

from evidence import events
from studio import runs
from studio.answers.report import Report
from studio.engine.worker import work
from studio.teams.levels import team_for
from tests.studio.servers import Model, Site, article, results

QUESTION = "How fast does kelp grow?"
GROWTH = "Giant kelp grows by 60 centimetres a day in cold water"
HARVEST = "Farms harvested 35 million tonnes of kelp in 2019"
FORGE = Path(sys.executable).with_name("forge")


class World(ExitStack):
    def __init__(self, settings):
        super().__init__()
        self.settings = settings
        settings.FORGE_FETCH_ALLOW = []
        self.model, self.web = self.enter_context(Model()), self.site()
        self.pages = [
            self.web.serve("/growth", article("Growth", f"{GROWTH}. It needs light and nitrate.")),
            self.web.serve("/harvest", article("Harvest", f"{HARVEST}. Most of it was eaten.")),
        ]
        self.finds(*self.pages)
        settings.FORGE_SEARCH_URL = self.web.url
        self.use("openai")

    def site(self, allowed=True):
        site = self.enter_context(Site())
        self.settings.FORGE_FETCH_ALLOW += [site.host] if allowed else []
        return site

    def finds(self, *urls):
        self.web.serve("/search", results(*urls))

    def use(self, *providers):
        for name in ("anthropic", "openrouter", "openai"):
            url = self.model.url + ("" if name == "anthropic" else "/v1")
            self.configure(name, *((url, f"sk-{name}-secret") if name in providers else ()))

    def configure(self, name, url="", key=""):
        known = self.settings.STUDIO_KEYS_AND_URLS
        self.settings.STUDIO_KEYS_AND_URLS = known | {name: {"url": url, "key": key}}

    def ask(self, level="quick", question=QUESTION, **options):
        team = team_for(level) if isinstance(level, str) else level
        self.run = runs.create(question, team, **options)
        work(runs.claim(self.run.id))
        return Report(self.run.id).as_json()

    def logged(self, kind):
        return [event.data for event in events.after(self.run.id).filter(kind=kind)]

    def environment(self):
        """For `forge` in a process of its own."""
        return os.environ | {
            "OPENAI_API_KEY": "sk-openai-secret",
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "FORGE_SEARCH_URL": self.web.url,
            "FORGE_FETCH_ALLOW": ",".join(self.settings.FORGE_FETCH_ALLOW),
        }

"""Attached PDFs and `forge citations`, small and at ten times the usual size.

The texts are generated, and the model answers at once, so all of the time is Studio's own.
"""

import json
import random

from tests.benchmarks.measuring import timed, watched
from tests.benchmarks.serving import served
from tests.benchmarks.studio_speed import QUESTION, paragraphs
from tests.benchmarks.studio_stage import ask_cold, ask_server, environment
from tests.benchmarks.table import Row
from tests.documents import pdf
from tests.missions.lab import FORGE
from tests.studio.servers import Model, Site

CLAIMS_A_SOURCE = 20


def _attached(forge, settings, path):
    def files(name):
        return {name: (path.name, path.read_bytes())}

    def on_the_page():
        asked = {"question": QUESTION, "level": "verified"}
        body = {"data": asked, "files": files("attachments"), "follow_redirects": True}
        page = forge.post_form("/studio/new/", **body)
        run = forge.api.get(f"/api/research/{page.url.path.split('/')[-2]}?wait=100").json()
        assert run["status"] == "SUCCEEDED", run

    own = ("--no-search", f"--file={path}")
    return {
        "command": lambda: ask_cold(settings, QUESTION, "verified", *own),
        "API": lambda: ask_server(forge.api, QUESTION, "verified", files("files"), search=False),
        "page": on_the_page,
    }


def _cited(folder, count):
    """One claim in ten has another figure than its source. The sources come in no order."""
    chance = random.Random(count)
    texts = ["\n\n".join(paragraphs(n, 30)) for n in range(count // CLAIMS_A_SOURCE)]
    lines, markdown = [], []
    for number in range(count):
        text = texts[source := chance.randrange(len(texts))]
        claim = chance.choice(text.replace("\n\n", " ").split(". ")).rstrip(".")
        claim = claim if number % 10 else claim.replace(" was ", " was 1000")
        (folder / f"{source}.txt").write_text(text)
        lines.append(json.dumps({"claim": claim, "source": text}))
        markdown.append(f"{claim} [1]({source}.txt).")
    for name, parts in {"claims.jsonl": lines, "claims.md": markdown}.items():
        (folder / name).write_text("\n\n".join(parts))
        yield folder / name


def rows(options):
    with Model() as model, Site() as web:
        settings = environment(model, web)
        with served(options.folder, **settings) as forge:
            for pages in (10, 500):
                path = options.folder / f"{pages}.pdf"
                path.write_bytes(pdf(*("\n".join(paragraphs(n, 5)) for n in range(pages))))
                for way, ask in _attached(forge, settings, path).items():
                    yield Row(f"Studio `verified` on a PDF of {pages} pages: {way}", timed(ask))
    for count in (20, 2000):
        for path in _cited(options.folder, count):
            seconds, peak = watched(FORGE, "citations", path)
            work = f"`forge citations`, {count:,} claims in `{path.suffix}`"
            yield Row(work, seconds, note=f"{peak:.0f} MB")

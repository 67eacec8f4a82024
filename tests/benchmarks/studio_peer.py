"""Studio's `quick` beside GPT Researcher's default report. Needs `--wice`.

A question joins three claims from WiCE (Kamoi et al., 2023). The web is their three pages and
the 17 other WiCE pages that are nearest by BM25, each on a host of its own. A search takes 1 s and
ranks them by BM25. A page takes 0.5 s, but two of the twenty, drawn by lot, take 10 s. A model call
takes 2 s at any length. The stand-in model gives both tools the same three queries, and does not
know the labels. Gold evidence is the share of a claim's best gold set that stands whole in the
writer's prompt. Figures are means. There is a question for every two rounds, asked with no wait
but the slow hosts'; every fifth is then asked again with all waits, and timed.

GPT Researcher keeps its defaults, but for SearXNG as its retriever and all-MiniLM-L6-v2 for its
embeddings, which are computed beforehand and served at once. Search results have no snippets, so
both tools read pages. Everything runs in a network namespace that has only loopback.
"""

import json
import sys
from statistics import mean

from tests.benchmarks import peers, studio_rival, wice
from tests.benchmarks.measuring import run
from tests.benchmarks.table import Row

VERSION = "0.15.1"
LOOPBACK_ONLY = "bwrap --dev-bind / / --tmpfs /run --unshare-net --die-with-parent"
RACE = """import django, sys; django.setup()
from tests.benchmarks.studio_race import main; main(*sys.argv[1:])"""
FIGURES = {
    "characters": ("prompt characters", {"target": 0.5, "unit": "characters"}),
    "gold": ("gold evidence that reaches the writer", {"target": 1, "unit": "%", "at_least": True}),
    "cold": ("wall time of a cold process", {"target": 0.5}),
    "warm": ("wall time in a running process", {"target": 0.5}),
}


def rows(options):
    wice.load(options.wice)  # refuses before anything is installed
    packages = (f"gpt-researcher=={VERSION}", "onnxruntime", "tokenizers", "huggingface_hub")
    python = peers.environment("gpt-researcher", *packages) / "python"
    encoder = run(python, "-P", studio_rival.__file__, "fetch").splitlines()
    race = [sys.executable, "-c", RACE, options.wice, options.folder]
    questions = max(options.rounds // 2, 1)
    found = json.loads(run(*LOOPBACK_ONLY.split(), *race, questions, python, *encoder))
    for key, (name, bound) in FIGURES.items():
        ours, theirs = (mean(found[side][key]) for side in ("ours", "theirs"))
        work = f"Studio `quick`, {len(found['ours'][key])} questions: {name}"
        yield Row(work, ours, f"GPT Researcher {VERSION}", theirs, **bound)

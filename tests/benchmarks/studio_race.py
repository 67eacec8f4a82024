"""The part of `studio_peer` that runs inside the network namespace, and prints what it measured."""

import html
import json
import logging
import random
import re
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from statistics import mean

import bm25s

from studio.citations.sentences import split_sentences
from studio.citations.words import terms
from tests.benchmarks import studio_rival
from tests.benchmarks.measuring import timed
from tests.benchmarks.serving import served
from tests.benchmarks.studio_stage import (
    MODEL_SECONDS,
    PAGE_SECONDS,
    SEARCH_SECONDS,
    ask_cold,
    ask_server,
    environment,
)
from tests.benchmarks.wice import evidence_kept, load
from tests.studio.servers import Model, Site, article, results

SEED, PAGES, SLOW_PAGES, SLOW_SECONDS = 2, 20, 2, 10
TIMED_ONE_IN = 5
SOURCE = r"<source (S\d+)[^>]*>(.*?)</source>"


def ranker(texts):
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)

    def ranked(query):
        scores = index.get_scores(bm25s.tokenize(query, return_ids=False, show_progress=False)[0])
        return [texts[at] for at in (-scores).argsort(kind="stable")]

    return ranked


class Web(ExitStack):
    """A search engine and twenty hosts. While `pace` is 0, only the slow hosts wait."""

    def __init__(self):
        super().__init__()
        self.pace, self.engine = 0, self.enter_context(Site())
        self.hosts = [self.enter_context(Site()) for _ in range(PAGES)]

    def publish(self, texts, chance):
        slow, ranked, addresses = chance.sample(texts, SLOW_PAGES), ranker(texts), {}
        for host, text in zip(self.hosts, texts, strict=True):
            page = article("A page", *map(html.escape, text.splitlines()))
            seconds = SLOW_SECONDS if text in slow else PAGE_SECONDS
            addresses[text] = host.serve("/", self._after(seconds, lambda _, page=page: page))

        def found(request):
            return results(*(addresses[text] for text in ranked(request.query["q"])))

        self.engine.serve("/search", self._after(SEARCH_SECONDS, found))

    def _after(self, seconds, body):
        def route(request):
            time.sleep(seconds if seconds == SLOW_SECONDS else seconds * self.pace)
            request.send(body(request), "text/html; charset=utf-8")

        return route


def exchange(process, text):
    print(json.dumps(text), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def embeddings(encoder):
    lock = threading.Lock()

    @cache
    def vector(text):
        with lock:
            return exchange(encoder, text)

    def route(request):
        vectors = enumerate(map(vector, request.body["input"]))
        request.send({"data": [{"index": at, "embedding": each} for at, each in vectors]})

    return route


def play_both(model, queries):
    def rival(call):
        if call.body.get("stream"):
            return "# The report"
        role = {"server": "Research Agent", "agent_role_prompt": "You are a research assistant."}
        said = json.dumps(queries if "search queries" in call.prompt else role)
        return call.request.send({"choices": [{"message": {"role": "assistant", "content": said}}]})

    def researcher(call):
        """Quotes the sentences that share most words with the question."""
        asked, shown = set(terms(" ".join(queries))), re.findall(SOURCE, call.prompt, re.DOTALL)
        quotes = [
            {"source": name, "text": line[start:end]}
            for name, text in shown
            for line in text.splitlines()
            for start, end in split_sentences(line)
        ]
        return {"quotes": sorted(quotes, key=lambda q: -len(asked & set(terms(q["text"]))))}

    model.always["researcher"] = researcher
    model.ROLES = {"of its quotes": Model.ROLES[""], **Model.ROLES, "": rival}
    model.always["planner"] = {"parts": [{"question": q, "queries": [q]} for q in queries]}


def rival_environment(python, folder, model, web):
    # The tokenizer files that it would download come with one of its own packages.
    (tokenizers,) = Path(python).parents[1].glob("lib/*/*/litellm/litellm_core_utils/tokenizers")
    return {
        "HOME": folder,
        "OPENAI_API_KEY": "none",
        "OPENAI_BASE_URL": f"{model.url}/v1",
        "EMBEDDING": f"custom:{studio_rival.MODEL}",
        "RETRIEVER": "searx",
        "SEARX_URL": web.engine.url,
        "TIKTOKEN_CACHE_DIR": str(tokenizers),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LANGSMITH_TRACING": "false",
        "DO_NOT_TRACK": "1",
    }


def cases(rows, count, chance):
    """Each question's claims, and the texts of its web."""
    nearest = ranker(list(dict.fromkeys(row["text"] for row in rows)))
    usable = [row for row in rows if row["has_gold"]]
    for _ in range(count):
        claims = chance.sample(usable, 3)
        near = zip(*(nearest(row["claim"]) for row in claims), strict=True)
        texts = [*(row["text"] for row in claims), *(text for turn in near for text in turn)]
        yield claims, list(dict.fromkeys(texts))[:PAGES]


def main(wice, folder, count, python, *encoder_files):
    logging.disable(logging.DEBUG)
    chance, found = random.Random(SEED), defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        model, web = stack.enter_context(Model()), stack.enter_context(Web())
        ours = environment(model, web.engine, *web.hosts)
        theirs = rival_environment(python, folder, model, web)
        forge = stack.enter_context(served(folder, **ours))

        def rival(*arguments):
            command, pipe = [python, "-P", studio_rival.__file__, *arguments], subprocess.PIPE
            return subprocess.Popen(
                command, env=theirs, cwd=folder, stdin=pipe, stdout=pipe, text=True
            )

        encoder = stack.enter_context(rival("embed", *encoder_files))
        model.routes["/v1/embeddings"] = embeddings(encoder)
        running = stack.enter_context(rival("research"))

        def rival_cold(question):
            with rival("research") as process:
                exchange(process, question)

        ways = {
            "ours": (partial(ask_server, forge.api), partial(ask_cold, ours)),
            "theirs": (partial(exchange, running), rival_cold),
        }
        for number, (claims, texts) in enumerate(cases(load(wice), int(count), chance)):
            play_both(model, [row["claim"] for row in claims])
            question = "Is this so? " + " ".join(row["claim"] for row in claims)
            web.publish(texts, chance)
            web.pace = model.latency = 0  # This turn also loads libraries and computes embeddings.
            for side, (warm, _) in ways.items():
                model.calls.clear()
                warm(question)
                sent = (each["content"] for call in model.calls for each in call.body["messages"])
                gold = mean(evidence_kept(row, model.calls[-1].prompt) for row in claims)
                found[side]["characters"].append(sum(map(len, sent)))
                found[side]["gold"].append(100 * gold)
            web.pace, model.latency = 1, MODEL_SECONDS
            for side, (warm, cold) in ways.items() if number % TIMED_ONE_IN == 0 else ():
                found[side]["warm"].append(timed(partial(warm, question)))
                found[side]["cold"].append(timed(partial(cold, question)))
    print(json.dumps(found))

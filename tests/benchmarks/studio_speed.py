"""Studio's runs against the waits that they cannot avoid, warm, cold and twenty at once.

On loopback servers a model call takes 2 s, a search 1 s and a page 0.5 s. Each search finds twenty
pages of about 3,000 words, all new. A path is the longest chain of those waits.
"""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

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
from tests.benchmarks.table import Row
from tests.studio.servers import Model, Site, article, results

QUESTION = "How fast does giant kelp grow, and what limits its growth?"
MODEL_CALLS_IN_A_ROW = {"quick": 2, "verified": 4, "deep": 4}
AT_ONCE = 20
WORDS = """kelp forest ocean current nitrate light depth urchin otter canopy frond spore winter
    storm coast survey diver sample reef carbon harvest farm water growth season bay island"""


def sentences(chance):
    while True:
        a, b, c, d, e = chance.sample(WORDS.split(), 5)
        yield f"The {a} {b} of the {c} was {chance.randint(2, 999)} units above its {d} {e}."


def paragraphs(seed, count):
    written = sentences(random.Random(seed))
    return [" ".join(itertools.islice(written, 8)) for _ in range(count)]


def publish(web):
    numbers = itertools.count()

    def page(request):
        number = request.query["n"]
        request.send(article(f"Page {number}", *paragraphs(number, 30)))

    def search(request):
        request.send(results(*(f"{web.url}/page?n={next(numbers)}" for _ in range(20))))

    web.serve("/page", page, delay=PAGE_SECONDS)
    web.serve("/search", search, delay=SEARCH_SECONDS)


def rows(options):
    def row(work, level, ask, target=1.15):
        wall = median(timed(partial(ask, QUESTION, level)) for _ in range(options.rounds // 7 or 1))
        path = MODEL_CALLS_IN_A_ROW[level] * MODEL_SECONDS + SEARCH_SECONDS + PAGE_SECONDS
        return Row(f"Studio `{level}`, {work}", wall, "its path", path, target)

    with Model(MODEL_SECONDS) as model, Site() as web:
        publish(web)
        parts = [{"question": QUESTION, "queries": [f"kelp growth {n}"]} for n in range(3)]
        model.always["planner"] = {"parts": parts}
        with served(options.folder, **environment(model, web)) as forge:
            ask = partial(ask_server, forge.api)

            def ask_many(*asked):
                with ThreadPoolExecutor(AT_ONCE) as pool:
                    list(pool.map(lambda _: ask(*asked), range(AT_ONCE)))

            ask(QUESTION)
            for level in MODEL_CALLS_IN_A_ROW:
                yield row("through the API", level, ask)
            yield row(f"{AT_ONCE} runs at once", "verified", ask_many, None)
        for sdk, level in itertools.product(("openai", "anthropic"), ("quick", "verified")):
            cold = partial(ask_cold, environment(model, web, sdk=sdk))
            yield row(f"a cold `forge ask`, {sdk} SDK", level, cold)

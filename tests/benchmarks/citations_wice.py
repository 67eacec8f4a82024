"""The citation checker on WiCE's development split (Kamoi et al., 2023). Needs `--wice`.

No model takes part. Gold evidence is the share of a claim's best gold set that stands whole in its
600 words of passages. Balanced accuracy sets `unsupported` against every label but `supported`. The
rules were developed on this split, so expect less on other data. A changed claim is one that
passed, with its first number raised by 3 or its first negation flipped.
"""

import json
import random
import re
from statistics import mean, quantiles

from studio.citations.check import Source, check_claim
from tests.benchmarks.measuring import run
from tests.benchmarks.table import Row
from tests.benchmarks.wice import evidence_kept, load
from tests.missions.lab import FORGE


def balanced_accuracy(claims):
    caught = mean(row["objected"] for row in claims if row["label"] != "supported")
    spared = mean(not row["objected"] for row in claims if row["label"] == "supported")
    return 50 * (caught + spared)


def with_changed_figure(text):
    return re.sub(r"(?<![\w.,])\d+\b", lambda number: str(int(number[0]) + 3), text, count=1)


def with_flipped_negation(text):
    flipped = re.sub(r" (?:not|never)\b", "", text, count=1)
    return (
        flipped
        if flipped != text
        else re.sub(r" (is|was|were|are|has|will) ", r" \1 not ", text, count=1)
    )


def share(work, outcomes, target=None):
    return Row(f"WiCE: {work}", 100 * mean(outcomes), target=target, unit="%", at_least=True)


def rows(options):
    claims, path = load(options.wice), options.folder / "claims.jsonl"
    lines = (json.dumps({"claim": row["claim"], "source": row["text"]}) for row in claims)
    path.write_text("\n".join(lines))
    results = json.loads(run(FORGE, "citations", path, "--json"))["results"]
    for row, result in zip(claims, results, strict=True):
        row.update(objected=result["verdict"] == "unsupported", shown=" ".join(result["passages"]))
        assert len(row["shown"].split()) <= 600
    kept = [evidence_kept(row, row["shown"]) for row in claims if row["has_gold"]]
    yield share("gold evidence within 600 words", kept, 97)

    draws = random.Random(0)
    resampled = [balanced_accuracy(draws.choices(claims, k=len(claims))) for _ in range(1000)]
    low, *_, high = quantiles(resampled, n=40)
    bound = {"target": 72, "at_least": True, "note": f"95% interval {low:.1f} to {high:.1f}"}
    yield Row("WiCE: balanced accuracy", balanced_accuracy(claims), unit="%", **bound)
    for label in ("supported", "partially_supported", "not_supported"):
        objected = [row["objected"] for row in claims if row["label"] == label]
        yield share(f"objected to, of {len(objected)} `{label}`", objected)

    passed = [row for row in claims if row["label"] == "supported" and not row["objected"]]
    for name, change in {"number": with_changed_figure, "negation": with_flipped_negation}.items():
        caught = [
            bool(check_claim(changed, [Source("", row["text"])]).reasons)
            for row in passed
            if (changed := change(row["claim"])) != row["claim"]
        ]
        yield share(f"caught, of {len(caught)} claims with a changed {name}", caught)

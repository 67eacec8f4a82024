"""Scores the citation checker on WiCE (Kamoi et al., 2023), with no model.

python -m tests.benchmarks.citations_wice claim_dev.jsonl
"""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import mean, quantiles
from unittest.mock import patch

from studio.citations import wording
from studio.citations.check import Source, check_claim, without_figures
from studio.citations.figures import find_figures
from studio.citations.words import language

GRID = list(product((1, 1.5, 2, 2.5, 3, 4), (0, 0.15, 0.25, 0.33, 0.5)))


def through_command(pairs):
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"claim": c, "source": s}) + "\n" for c, s in pairs)
        file.flush()
        command = [Path(sys.executable).with_name("forge"), "citations", file.name, "--json"]
        started = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True)
    return json.loads(done.stdout)["results"], time.perf_counter() - started


def balanced_accuracy(objected, faulty, among):
    caught = mean(objected[i] for i in among if faulty[i])
    spared = mean(not objected[i] for i in among if not faulty[i])
    return 50 * (caught + spared)


def evidence_kept(row, passages):
    """The share of gold sentences that stand whole in the passages, for the best gold set."""
    text = " ".join(passages)
    assert len(text.split()) <= 600
    sets = filter(None, row["supporting_sentences"])
    return max(mean(row["evidence"][i].strip() in text for i in gold) for gold in sets)


def cross_validated(pairs, faulty):
    """Chooses both wording thresholds on four fifths and scores the rest, over 10 shuffles."""
    with patch.object(wording, "FREE_WORDS", float("inf")):
        findings = [check_claim(claim, [Source("", text)]) for claim, text in pairs]
    objected = {setting: [] for setting in GRID}
    for (claim, _), finding in zip(pairs, findings, strict=True):
        evidence = "\n\n".join(finding.passages)
        found = wording.overlap(without_figures(claim, find_figures(claim)), evidence)
        comparable = language(claim) == language(evidence)
        for words, share in GRID:
            too_new = comparable and found.new > words + share * found.size
            objected[words, share].append(bool(finding.reasons) or too_new)
    scores = []
    for seed in range(10):
        order = random.Random(seed).sample(range(len(pairs)), len(pairs))
        held_out = {}
        for fold in (order[k::5] for k in range(5)):
            rest = set(order) - set(fold)
            best = max(GRID, key=lambda s, rest=rest: balanced_accuracy(objected[s], faulty, rest))
            held_out |= {i: objected[best][i] for i in fold}
        scores.append(balanced_accuracy(held_out, faulty, order))
    return mean(scores)


def with_changed_figure(text):
    return re.sub(r"(?<![\w.,])\d+\b", lambda number: str(int(number[0]) + 3), text, count=1)


def with_flipped_negation(text):
    flipped = re.sub(r" (?:not|never)\b", "", text, count=1)
    return (
        flipped
        if flipped != text
        else re.sub(r" (is|was|were|are|has|will) ", r" \1 not ", text, count=1)
    )


def report_changes(name, pairs):
    for change in (with_changed_figure, with_flipped_negation):
        changed = [(change(claim), text) for claim, text in pairs if change(claim) != claim]
        caught = mean(bool(check_claim(c, [Source("", text)]).reasons) for c, text in changed)
        print(f"{name}, {change.__name__}: {caught:.0%} of {len(changed)} caught")


def main(path):
    rows = [json.loads(line) for line in Path(path).read_text().splitlines()]
    pairs = [(row["claim"], "\n".join(row["evidence"])) for row in rows]
    results, seconds = through_command(pairs)
    print(f"{len(rows)} claims: {seconds:.1f} s")

    kept = [
        evidence_kept(row, result["passages"])
        for row, result in zip(rows, results, strict=True)
        if row["label"] != "not_supported" and any(row["supporting_sentences"])
    ]
    print(f"gold evidence kept: {mean(kept):.1%}; all of it: {mean(k == 1 for k in kept):.1%}")

    everything = range(len(rows))
    faulty = [row["label"] != "supported" for row in rows]
    objected = [result["verdict"] == "unsupported" for result in results]
    draws = random.Random(0)
    resampled = [
        balanced_accuracy(objected, faulty, draws.choices(everything, k=len(rows)))
        for _ in range(1000)
    ]
    low, *_, high = quantiles(resampled, n=40)
    score = balanced_accuracy(objected, faulty, everything)
    print(f"balanced accuracy: {score:.1f} (95% interval {low:.1f} to {high:.1f})")
    print(f"cross-validated: {cross_validated(pairs, faulty):.1f}")
    for label in ("supported", "partially_supported", "not_supported"):
        share = mean(objected[i] for i in everything if rows[i]["label"] == label)
        print(f"objected to, of {label}: {share:.0%}")

    passed = [i for i in everything if not faulty[i] and not objected[i]]
    report_changes("supported claims", [pairs[i] for i in passed])
    copies = [
        (max((rows[i]["evidence"][n] for n in rows[i]["supporting_sentences"][0]), key=len), text)
        for i, (_, text) in enumerate(pairs)
        if rows[i]["supporting_sentences"][0]
    ]
    clean = [(c, text) for c, text in copies if not check_claim(c, [Source("", text)]).reasons]
    print(f"copied sentences objected to: {len(copies) - len(clean)} of {len(copies)}")
    report_changes("copied sentences", clean)

    large = ("\n".join(text for _, text in pairs) * 2)[:5_000_000]
    print(f"one claim, 5 MB source: {through_command([(pairs[0][0], large)])[1]:.1f} s")


if __name__ == "__main__":
    main(sys.argv[1])

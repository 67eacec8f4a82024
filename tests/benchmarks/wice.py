"""WiCE (Kamoi et al., 2023): claims, their pages, and the sentences that its annotators marked."""

import json
import sys
from pathlib import Path
from statistics import mean


def load(path):
    if not path:
        sys.exit("This group needs --wice FILE.")
    rows = [json.loads(line) for line in Path(path).read_text().splitlines()]
    for row in rows:
        row["text"] = "\n".join(row["evidence"])
        row["has_gold"] = row["label"] != "not_supported" and any(row["supporting_sentences"])
    return rows


def evidence_kept(row, text):
    """The share of gold sentences that stand whole in the text, for the best gold set."""
    text, sets = " ".join(text.split()), filter(None, row["supporting_sentences"])
    return max(mean(" ".join(row["evidence"][i].split()) in text for i in gold) for gold in sets)

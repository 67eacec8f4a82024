"""What code demands of an experiment plan and of a suggested command."""

import re

from evidence.fields import tree_path
from studio.citations.figures import find_figures
from studio.citations.words import terms
from studio.log.proposing import Plan

_EVASION = re.compile(
    r"\W*(tb[adc]|todo|n/?a|none|null|unknown|not (yet )?(specified|applicable|known|decided)"
    r"|to be \w+|待定|未知|无)?\W*",
    re.IGNORECASE,
)
_SHELL = re.compile(r"[|&;]+|\d?[<>]+\S*")


def problems_of(plan: Plan) -> list[str]:
    absent = [name for name, text in plan if _EVASION.fullmatch(text)]
    problems = [f"The plan names no {name.replace('_', ' ')}." for name in absent]
    if "success_condition" not in absent:
        figures = find_figures(plan.success_condition)
        if all(figure.incidental or figure.kind == "year" for figure in figures):
            problems.append("The success condition sets no number to reach.")
        if "metric" not in absent and not _mentions(plan.success_condition, plan.metric):
            problems.append("The success condition does not mention the metric.")
    return problems


def _mentions(text: str, name: str) -> bool:
    words = [set(terms(each.replace("_", " "))) for each in (text, name)]
    return name.casefold() in text.casefold() or not words[0].isdisjoint(words[1])


def usable_argv(argv: list[str]) -> list[str]:
    """A spec's command meets no shell, so a pipeline is no suggestion."""
    return [] if len(argv) > 64 or any(map(_SHELL.fullmatch, argv)) else argv


def usable_pointer(text: str) -> str:
    return text if text.startswith("/") else ""


def usable_path(text: str) -> str:
    try:
        return tree_path(text) if text else ""
    except ValueError:
        return ""

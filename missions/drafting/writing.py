"""A draft as commented YAML. Words from a paper, a log or a repository stay text in it."""

import re
import sys
import textwrap
from typing import Any

import yaml

from evidence import numbers
from evidence.claims import Read
from missions.drafting.suggestions import Suggestion, Suggestions

_WIDTH = 100
_INTRODUCTION = (
    "Drafted by `forge init` from a trial run, which is not evidence. Check each claim against the "
    "paper, add any that is missing, then give this file to `forge run`."
)
_REMOVAL = (
    "What was suggested. Leave this as it is: the report names each claim that was removed above."
)


def comment(text: str, indent: int = 0) -> list[str]:
    printable = "".join(c if c.isprintable() else " " for c in text[:2000])
    start = " " * indent + "# "
    return [start + line for line in textwrap.wrap(printable, _WIDTH - len(start))]


def flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{flow(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, int):
        return str(value).lower()
    plain = re.fullmatch(r"[A-Za-z/][\w./=-]*", value, re.ASCII)
    if plain and value.lower() not in ("true", "false", "null", "yes", "no", "on", "off"):
        return value
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return yaml.dump(value, default_style='"', width=sys.maxsize).strip()


def _field(name: str, value: Any, indent: int) -> list[str]:
    pad = " " * indent
    line = f"{pad}{flow(name)}: {flow(value)}"
    if isinstance(value, dict) and value and (indent == 0 or len(line) > _WIDTH):
        inner = (line for key, item in value.items() for line in _field(key, item, indent + 2))
        return [f"{pad}{flow(name)}:", *inner]
    if isinstance(value, list) and len(line) > _WIDTH:
        return [f"{pad}{flow(name)}:", *(f"{pad}  - {flow(item)}" for item in value)]
    return [line]


def _read(read: Read) -> dict[str, Any]:
    return read.model_dump(exclude_none=True)


def _claim(suggestion: Suggestion) -> list[str]:
    claim = suggestion.claim
    outcome = "agrees" if suggestion.agrees else "DIFFERS"
    lines = comment(f"Page {claim.paper_page}: “{suggestion.quote}”", 2)
    lines += comment(f"The trial gave {numbers.show(suggestion.observed)}, which {outcome}.", 2)
    lines += [f"  - name: {flow(claim.name)}", *_field("read", _read(claim.read), 4)]
    for name in ("expected_value", "scale", "unit", "paper_page"):
        if (value := getattr(claim, name)) != type(claim).model_fields[name].default:
            lines += _field(name, value, 4)
    return lines


def _blank_claims(found: Suggestions) -> list[str]:
    lines = comment("No number of the trial could be tied to the paper. Fill in your own claims:")
    lines.append("claims:")
    blanks = [(f"the trial gave {u.observed}", u.name, _read(u.read)) for u in found.unmatched]
    example = ("", "accuracy", {"stream": "stdout", "pattern": r"accuracy: (\S+)"})
    for remark, name, read in blanks or [example]:
        lines += [f"  # - name: {flow(name)}" + f"  # {remark}" * bool(remark)]
        lines += [f"  #   read: {flow(read)}", "  #   expected_value: ''  # as the paper prints it"]
    return lines


def draft_text(
    document: dict[str, Any], found: Suggestions, warnings: list[str], notes: list[str]
) -> str:
    """`document` holds all but the claims. `notes` explain its `execution`."""
    lines = comment(_INTRODUCTION)
    for warning in warnings:
        lines += ["#", *comment(warning)]
    for name, value in document.items():
        if name == "execution":
            lines += ["", *(line for note in notes for line in comment(note))]
        lines += _field(name, value, 0)
    lines.append("")
    if not found.claims:
        return "\n".join([*lines, *_blank_claims(found), ""])
    lines.append("claims:")
    for suggestion in found.claims:
        lines += [*_claim(suggestion), ""]
    lines += [*comment(_REMOVAL), "drafted_claims:"]
    lines += [f"  - {flow(entry)}" for entry in drafted_claims(found)]
    return "\n".join([*lines, ""])


def drafted_claims(found: Suggestions) -> list[dict[str, str]]:
    return [{"name": s.claim.name, "expected_value": s.claim.expected_value} for s in found.claims]

"""The handoff as a form: a suggestion beside each empty field, and a draft from what was typed."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_noop as _

from evidence import documents
from evidence.errors import BadInput
from evidence.spec import Budget
from missions.reach import is_url
from studio.proposals.contracts import ResearchProposal

_REPAIR = _("Needed if a repair may change files.")
# name: label, help, whether it is always required
_FIELDS = {
    "paper": (
        _("Paper"),
        _("A file, an address, arXiv:ID, or a registered paper's SHA-256."),
        True,
    ),
    "repository": (_("Repository"), _("An address or a folder."), True),
    "commit": (_("Commit"), _("A commit, or a branch or tag to resolve."), True),
    "environment": (
        _("Environment"),
        _("An image's digest, or packages: python==3.11 pandas"),
        True,
    ),
    "command": (_("Command"), _("As you would type it. No shell is used."), True),
    "timeout_seconds": (_("Time-out in seconds"), _("For one run of the command."), True),
    "claim": (_("Claim"), _("A name for the number."), True),
    "output": (_("Output"), _("The file that holds the number, or stdout."), True),
    "locator": (_("Place in it"), _("A JSON pointer, or a pattern with one group."), True),
    "expected_value": (_("Expected value"), _("As the paper prints it."), True),
    "comparator": (_("Comparator"), _("rounds_to, equals, gte or lte."), True),
    "tolerance": (_("Tolerance"), _("Needed for all but rounds_to."), False),
    "input_path": (_("Path in the repository"), _("Where the run finds it, read-only."), True),
    "input_source": (_("Source"), _("A file or an address."), True),
    "input_sha256": (_("SHA-256"), _("Leave empty to pin the file as it is now."), False),
    "max_wall_time_seconds": (_("Working time in seconds"), _("Over all attempts."), True),
    "max_cost_usd": (_("Cost in dollars"), _("For a model that writes a repair."), True),
    "max_artifact_bytes": (_("Output bytes"), _("The most that is kept."), True),
    "max_log_bytes": (_("Log bytes"), _("The most that is kept."), True),
    "allowed_paths": (
        _("Paths that a repair may change"),
        _("Leave empty to allow no repair."),
        False,
    ),
    "max_files": (_("Files in a repair"), _REPAIR, False),
    "max_changed_lines": (_("Lines in a repair"), _REPAIR, False),
    "repair_rounds": (_("Rounds of repair"), _REPAIR, False),
}
# These come in groups, whose names end in -2, -3 and so on. Only the first claim's have no number.
CLAIM = ("claim", "output", "locator", "expected_value", "comparator", "tolerance")
INPUT = ("input_path", "input_source", "input_sha256")
MOST_GROUPS = 100
_USUAL = Budget(max_wall_time_seconds=3600).model_dump() | {
    "commit": "HEAD",
    "timeout_seconds": 600,
    "comparator": "rounds_to",
    "max_files": 3,
    "max_changed_lines": 200,
    "repair_rounds": 1,
}


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    help: str
    required: bool
    suggestion: str  # to be shown beside the field, never in it
    from_proposal: bool  # otherwise the suggestion is a usual value


def endings(values: Mapping[str, str], group: tuple[str, ...]) -> list[str]:
    numbered = (f"-{number}" for number in range(1, MOST_GROUPS + 1))
    return [""] * (group == CLAIM) + [end for end in numbered if group[0] + end in values]


def filled(values: Mapping[str, str], group: tuple[str, ...]) -> list[str]:
    """An added group that is left empty does not count."""
    return [
        end
        for end in endings(values, group)
        if not end or any(values.get(name + end, "").strip() for name in group)
    ]


def _names(claims: list[str], inputs: list[str]) -> Iterator[str]:
    for name in _FIELDS:
        if name == CLAIM[0]:
            yield from (each + end for end in claims for each in CLAIM)
            yield from (each + end for end in inputs for each in INPUT)
        elif name not in CLAIM + INPUT:
            yield name


def fields(proposal: ResearchProposal, values: Mapping[str, str]) -> list[Field]:
    """`values` says only how many claims and inputs there are."""
    run, code = proposal.suggested_execution, proposal.repository_candidate
    first = proposal.paper_refs[0] if proposal.paper_refs else None
    hints = {
        "paper": first and (first.paper_id if first.paper_id.startswith("arXiv:") else first.url),
        "repository": code.url,
        "commit": code.commit_sha,
        "command": shlex.join(run.run_argv),
        "claim": proposal.objective.metric_name,
        "output": run.metric_artifact_path,
        "locator": run.metric_json_pointer,
        "allowed_paths": shlex.join(proposal.allowed_change_paths),
    }
    found = []
    for name in _names(endings(values, CLAIM), endings(values, INPUT)):
        plain = name.partition("-")[0]
        suggestion = str(hints.get(name) or _USUAL.get(plain, ""))
        found.append(Field(name, *_FIELDS[plain], suggestion, bool(hints.get(name))))
    return found


def missing(values: Mapping[str, str]) -> list[str]:
    claims = filled(values, CLAIM)
    names = list(_names(claims, filled(values, INPUT)))
    typed = {name for name in names if values.get(name, "").strip()}
    needed = {name for name in names if _FIELDS[name.partition("-")[0]][2]}
    for end in claims:
        if values.get(f"comparator{end}", "").strip().lower() not in ("", "rounds_to"):
            needed.add(f"tolerance{end}")
    if "allowed_paths" in typed:
        needed |= {"max_files", "max_changed_lines", "repair_rounds"}
    return [name for name in names if name in needed - typed]


def draft_from(values: Mapping[str, str]) -> dict[str, Any]:
    """A v2 draft of the typed values alone. It is not given the proposal."""
    if empty := missing(values):
        raise BadInput("\n".join(f"{name}: this field is required." for name in empty))
    typed = {name: values.get(name, "").strip() for name in _FIELDS}

    def groups(names: tuple[str, ...]) -> list[dict[str, str]]:
        return [
            {name: values.get(name + end, "").strip() for name in names}
            for end in filled(values, names)
        ]

    pinned = re.fullmatch("[0-9a-fA-F]{40}", typed["commit"])
    draft: dict[str, Any] = {
        "schema_version": 2,
        "paper": _paper(typed["paper"]),
        "repository": {
            "url_or_path": typed["repository"],
            "commit_sha" if pinned else "ref": typed["commit"],
        },
        "execution": {
            **_environment(_words(typed, "environment")),
            "run_argv": _words(typed, "command"),
            "timeout_seconds": _number(typed, "timeout_seconds"),
        },
        "claims": [_claim(each) for each in groups(CLAIM)],
        "inputs": [
            {name.removeprefix("input_"): text for name, text in each.items() if text}
            for each in groups(INPUT)
        ],
        "budget": {name: _number(typed, name) for name in Budget.model_fields},
    }
    if typed["allowed_paths"]:
        draft["mode"] = "repair"
        draft["change_budget"] = {
            "allowed_paths": _words(typed, "allowed_paths"),
            "max_files": _number(typed, "max_files"),
            "max_changed_lines": _number(typed, "max_changed_lines"),
            "max_candidate_commits": _number(typed, "repair_rounds"),
            "max_candidate_runs": _number(typed, "repair_rounds"),
        }
    return draft


def _paper(text: str) -> dict[str, str]:
    if re.fullmatch("[0-9a-fA-F]{64}", text):
        return {"sha256": text}
    if text.lower().startswith("arxiv:"):
        return {"arxiv": text.partition(":")[2].strip()}
    return {"url" if is_url(text) else "path": text}


def _environment(words: list[str]) -> dict[str, Any]:
    if words[0].lower().startswith("sha256:"):
        return {"image_digest": " ".join(words)}
    asked: dict[str, Any] = {"requirements": []}
    for word in words:
        if python := re.fullmatch(r"python=*(\d+\.\d+)?", word.lower()):
            asked |= {"python": python[1]} if python[1] else {}
        else:
            asked["requirements"].append(word)
    return {"environment": asked}


def _claim(typed: Mapping[str, str]) -> dict[str, Any]:
    stream = typed["output"].lower() in ("stdout", "stderr")
    place = {"stream": typed["output"].lower()} if stream else {"file": typed["output"]}
    way = "json_pointer" if typed["locator"].startswith("/") and not stream else "pattern"
    return {
        "name": typed["claim"],
        "read": place | {way: typed["locator"]},
        "expected_value": typed["expected_value"],
        "comparator": typed["comparator"].lower(),
        **({"tolerance": typed["tolerance"]} if typed["tolerance"] else {}),
    }


def _words(typed: Mapping[str, str], name: str) -> list[str]:
    try:
        return shlex.split(typed[name])
    except ValueError as error:
        raise BadInput(f"{name}: {error}.") from None


def _number(typed: Mapping[str, str], name: str) -> Any:
    if not re.fullmatch(r"(0|[1-9][0-9]{0,18})(\.[0-9]{1,9})?", typed[name]):
        raise BadInput(f"{name}: write a plain number, with no unit or separators.")
    return documents.load_json(typed[name])

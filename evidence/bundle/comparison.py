"""What differs between two bundles."""

import shlex
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from evidence.bundle.contents import Contents

Facts = dict[str, Any]


def _flat(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{path}.{key}".lstrip("."))
    else:
        yield path, shlex.join(map(str, value)) if isinstance(value, list) else value


def _pins(contents: Contents) -> Facts:
    spec = contents.spec
    document = spec.model_dump(exclude={"claims", "inputs", "removed_claims", "title"})
    repair = contents.record.deciding_repair
    document["patch_sha256"] = repair and repair.patch.sha256
    document["inputs"] = contents.input_files
    document["claims"] = {
        claim.name: claim.model_dump(exclude={"name", "paper_quote"}) for claim in spec.claims
    }
    return dict(_flat(document, ""))


def _packages(contents: Contents) -> Facts:
    return {f"{p.get('name')} ({p.get('kind')})": p.get("version") for p in contents.packages}


def _machine(contents: Contents) -> Facts:
    record = contents.record
    first = record.runs[0].sandbox.model_dump(exclude={"enforced"}) if record.runs else {}
    return first | {"forge_version": record.forge_version}


def _numbers(contents: Contents) -> Facts:
    return {claim.name: claim.value for claim in contents.result.claims}


def same_number(a: str | None, b: str | None) -> bool:
    return a is not None and b is not None and Decimal(a) == Decimal(b)


_SECTIONS: dict[str, Callable[[Contents], Facts]] = {
    "pins": _pins,
    "packages": _packages,
    "machine": _machine,
    "numbers": _numbers,
}


def compare(a: Contents, b: Contents) -> dict[str, list[Facts]]:
    differences = {}
    for section, facts in _SECTIONS.items():
        left, right = facts(a), facts(b)
        differences[section] = [
            {"name": name, "a": left.get(name), "b": right.get(name)}
            for name in left | right
            if left.get(name) != right.get(name)
            and not (section == "numbers" and same_number(left.get(name), right.get(name)))
        ]
    return differences

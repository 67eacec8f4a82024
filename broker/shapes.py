"""Checks what a client sends, since it ends up in file names, arguments and kernel settings.

Not with pydantic: importing it would double the time that a daemon takes to start.
"""

import re
from types import UnionType
from typing import Any, get_args, get_origin, is_typeddict

from broker.errors import BrokerError
from broker.protocol import Job

_SHA256 = "[0-9a-f]{64}"
# To Docker and the kernel, zero or less would mean no limit.
_ABOVE_ZERO = ("timeout_seconds", "cpus", "memory_mb", "processes")
_LARGEST = 1 << 62


def check_job(job: Job) -> None:
    names = [(job["key"], r"[\w.-]{1,128}"), (job["image_digest"], f"sha256:{_SHA256}")]
    names += [(item["sha256"], _SHA256) for item in job["inputs"]]
    if source := job["source"]:
        names += [(source["pack_sha256"], _SHA256), (source["commit_sha"], "[0-9a-f]{40}")]
    for name, pattern in names:
        if not re.fullmatch(pattern, name, re.ASCII):
            raise BrokerError(f"The job's name or hash {name[:200]!r} does not match {pattern}.")
    for name, limit in job["limits"].items():
        if name in _ABOVE_ZERO and not limit:
            raise BrokerError(f"The job's {name} must be above zero.")


def check_reference(reference: str) -> None:
    """It becomes part of a URL of the engine's."""
    if not re.fullmatch(r"\w[\w.:@-]*(/\w[\w.:@-]*)*", reference, re.ASCII):
        raise BrokerError(f"{reference[:200]!r} is not the name of an image.")


def check(value: object, shape: Any, name: str) -> None:
    if not _fits(value, shape):
        raise BrokerError(f"The request's {name} is malformed, or holds a number out of range.")


def _fits(value: Any, shape: Any) -> bool:
    origin, inner = get_origin(shape), get_args(shape)
    if is_typeddict(shape):
        fields = shape.__annotations__
        return (
            type(value) is dict
            and value.keys() == fields.keys()
            and all(_fits(value[name], fields[name]) for name in fields)
        )
    if origin is UnionType:
        return any(_fits(value, choice) for choice in inner)
    if origin in (list, dict):
        return type(value) is origin and all(
            _fits(item, inner[-1]) for item in (value.values() if origin is dict else value)
        )
    if shape in (int, float):
        return type(value) in (int, shape) and 0 <= value < _LARGEST
    return type(value) is shape

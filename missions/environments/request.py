"""What a draft's `execution.environment` may ask for. Any of it may come from a stranger."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

MAX_REQUIREMENTS = 2000
_ARCHIVES = (".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".bz2", ".xz", ".zst", ".egg", ".txt")
_REFERENCE = re.compile(r"[a-z0-9][\w.:/-]{0,400}(@sha256:[0-9a-f]{64})?", re.ASCII | re.IGNORECASE)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)([T ]\d\d:\d\d.*)?", re.ASCII)
_MONTH_NAMED = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")


def checked_requirement(text: str) -> str:
    """The requirement in its standard form. Raises ValueError for all but a name on an index."""
    from packaging.requirements import InvalidRequirement, Requirement

    text = text.strip()
    advice = "Name a package on the index, such as `pandas` or `pandas==2.2.3`."
    if len(text) > 1000:
        raise ValueError(f"{text[:40]!r}… is too long for a requirement. {advice}")
    if text.startswith("-") or " -" in text:
        raise ValueError(f"{text!r} holds an installer option, which Forge does not take. {advice}")
    if "://" in text or "@" in text:
        raise ValueError(f"{text!r} is a URL, and Forge installs from the index only. {advice}")
    name = re.split(r"[\s;\[(<>=!~]", text)[0]
    if text.startswith((".", "~")) or re.search(r"[/\\]", text) or name.lower().endswith(_ARCHIVES):
        raise ValueError(f"{text!r} is a local path, and Forge installs from the index. {advice}")
    try:
        if re.fullmatch(r"""[\w \t.,;*+!~<>=()\[\]'"-]+""", text, re.ASCII):
            return str(Requirement(text))
    except (InvalidRequirement, RecursionError):
        pass
    raise ValueError(f"{text!r} is not a requirement. {advice}")


def checked_reference(text: str) -> str:
    if not _REFERENCE.fullmatch(text):
        raise ValueError(f"{text[:200]!r} is not an image reference, such as `python:3.11-slim`.")
    return text


def _date(text: str) -> date:
    if parts := _YEAR_FIRST.fullmatch(text):
        return date(int(parts[1]), int(parts[3]), int(parts[4]))
    for form in _MONTH_NAMED:
        try:
            return datetime.strptime(f"{text.replace(',', ' ')} Z", f"{form} %z").date()
        except ValueError:
            continue
    raise ValueError(
        f"{text[:40]!r} does not name one day beyond doubt. Write `commit`, or a date with the "
        "year first, such as 2021-04-13."
    )


class Environment(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    python: str | None = None
    requirements: list[str] = Field(default=[], max_length=MAX_REQUIREMENTS)
    as_of: Literal["commit"] | date | None = None
    base: str | None = None
    compiler: bool = False

    @field_validator("python", mode="before")
    @classmethod
    def _version(cls, value: Any) -> str | None:
        if value is None:
            return None
        # A float has lost the difference between 3.1 and 3.10 already.
        text = str(value).strip() if isinstance(value, str | Decimal) else ""
        if not re.fullmatch(r"(2\.7|3\.([5-9]|[1-9]\d))(\.\d{1,2})?", text, re.ASCII):
            raise ValueError(
                f'{value} is not a Python that Forge can use. Write "2.7", or "3.5" or later, '
                'such as "3.11".'
            )
        return text

    @field_validator("requirements")
    @classmethod
    def _on_an_index(cls, requirements: list[str]) -> list[str]:
        return list(dict.fromkeys(map(checked_requirement, requirements)))

    @field_validator("as_of", mode="before")
    @classmethod
    def _day(cls, value: Any) -> str | date | None:
        if value is None:
            return None
        text = str(value).strip()
        return "commit" if text.lower() == "commit" else _date(text)

    @field_validator("base")
    @classmethod
    def _reference(cls, base: str | None) -> str | None:
        return None if base is None else checked_reference(base.strip())

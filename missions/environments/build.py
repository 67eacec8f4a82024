"""Turns an environment request into a registered image. One built already costs one query."""

import os
from collections.abc import Callable
from datetime import UTC, date, datetime

from evidence.errors import BadInput
from missions.environments import remembered
from missions.environments.request import Environment
from missions.models import Image

_INDEX_SETTINGS = [
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS"),
    *("UV_TORCH_BACKEND", "PIP_INDEX_URL"),
]


def build_image(
    request: Environment, progress: Callable[[str], None], commit_date: datetime | None = None
) -> Image:
    as_of = _day(request, commit_date)
    base = _named_base(request.base, progress) if request.base else None

    def build() -> Image:
        from missions.environments.builder import Builder

        return Builder(request, as_of, base, progress).build()

    key = remembered.key(
        "environment",
        request.model_dump(exclude={"base", "requirements"}),
        sorted(request.requirements),
        as_of,
        base and base.digest,
        request.requirements and [os.environ.get(name) for name in _INDEX_SETTINGS],
    )
    return remembered.once(key, build, progress)


def _day(request: Environment, commit_date: datetime | None) -> date | None:
    if request.as_of != "commit":
        return request.as_of
    if commit_date is None:
        raise BadInput("`as_of: commit` needs a repository. Give a date, such as 2021-04-13.")
    return commit_date.astimezone(UTC).date()


def _named_base(base: str, progress: Callable[[str], None]) -> Image:
    if base.startswith("sha256:"):
        if image := Image.objects.filter(pk=base).first():
            return image
        raise BadInput(f"The base {base} is not registered. `forge image list` shows what is.")

    def fetch() -> Image:
        from missions.environments.images import add_reference

        return add_reference(base, progress)

    return remembered.once(remembered.reference_key(base), fetch, progress)

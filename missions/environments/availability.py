"""Questions that an index's listings answer before anything is built or downloaded."""

from datetime import date

from missions.environments.index import Index
from missions.environments.pythons import minor_of
from missions.environments.resolver import applying, offered
from missions.environments.targets import Target


def most_promising(
    versions: list[str], platform: str, requirements: list[str], index: Index, as_of: date | None
) -> list[str]:
    """The same Pythons, those that lack a wheel for the fewest requirements first."""
    if len(versions) == 1:
        return versions
    targets = {version: Target.likely(version, platform) for version in versions}
    index.prefetch({wish.name for wish in applying(requirements, targets[versions[0]])})

    def lacking(version: str) -> int:
        target = targets[version]
        return sum(
            not any(r.wheel(target) for r in offered(index, wish.name, wish.specifier, as_of))
            for wish in applying(requirements, target)
        )

    return sorted(versions, key=lacking)


def first_wheel(
    requirement: str | None, version: str, platform: str, index: Index, after: date | None
) -> date | None:
    """The first day after that one on which a release with a fitting wheel came out."""
    if not (requirement and after):
        return None
    target = Target.likely(minor_of(version), platform)
    [wish] = applying([requirement], target)
    releases = offered(index, wish.name, wish.specifier, None)
    days = (r.day for r in releases if r.day and r.day > after and r.wheel(target))
    return min(days, default=None)

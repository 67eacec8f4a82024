"""What the user's package indexes offer, and since when."""

import shutil
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pypi_simple
import requests
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import parse_tag
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version
from pypi_simple import DistributionPackage

from evidence.errors import Unavailable
from missions.environments import uv_commands
from missions.environments.targets import Target

_TIMEOUT = 120


@lru_cache(maxsize=4096)
def _allows(requires_python: str | None, version: str) -> bool:
    try:
        return SpecifierSet(requires_python or "").contains(version)
    except InvalidSpecifier:
        return True


@dataclass
class Release:
    version: Version
    files: list[DistributionPackage] = field(default_factory=list)

    @property
    def day(self) -> date | None:
        """That of its first file: many old releases got their Linux wheels years later."""
        return min(
            (file.upload_time.date() for file in self.files if file.upload_time), default=None
        )

    @property
    def yanked(self) -> bool:
        return all(file.is_yanked for file in self.files)

    @property
    def source_only(self) -> bool:
        return all(file.package_type == "sdist" for file in self.files)

    def _files(self, kind: str, target: Target) -> list[DistributionPackage]:
        return [
            file
            for file in self.files
            if file.package_type == kind and _allows(file.requires_python, target.version)
        ]

    def wheel(self, target: Target) -> DistributionPackage | None:
        ranked = [
            (target.ranks[tag], file)
            for file in self._files("wheel", target)
            for tag in parse_tag("-".join(file.filename.removesuffix(".whl").split("-")[-3:]))
            if tag in target.ranks
        ]
        return min(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def source(self, target: Target) -> DistributionPackage | None:
        return next(iter(self._files("sdist", target)), None)


def _local(location: str) -> Path | None:
    url = urlsplit(location)
    return Path(unquote(url.path)) if url.scheme in ("", "file") else None


def _in_folder(folder: Path) -> list[DistributionPackage]:
    links = (pypi_simple.Link(path.name, path.as_uri(), {}) for path in sorted(folder.glob("*")))
    return list(map(DistributionPackage.from_link, links))


class Index:
    """Lives for one build, and keeps its downloads in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._releases: dict[str, list[Release]] = {}
        self._session = requests.Session()

    @cached_property
    def _settings(self) -> tuple[list[str], list[str]]:
        return uv_commands.index_settings(self.folder)

    def _client(self, url: str) -> pypi_simple.PyPISimple:
        # Only the JSON form of a page has upload dates.
        return pypi_simple.PyPISimple(
            url, session=self._session, accept=pypi_simple.ACCEPT_JSON_PREFERRED
        )

    def _page(self, url: str, name: str) -> list[DistributionPackage]:
        if folder := _local(url):
            return _in_folder(folder / name)
        try:
            return self._client(url).get_project_page(name, timeout=_TIMEOUT).packages
        except pypi_simple.NoSuchProjectError:
            return []

    def _linked(self, location: str, name: str) -> list[DistributionPackage]:
        if folder := _local(location):
            return _in_folder(folder.absolute())
        response = self._session.get(location, timeout=_TIMEOUT)
        response.raise_for_status()
        return pypi_simple.ProjectPage.from_html(name, response.content, response.url).packages

    def releases(self, name: str) -> list[Release]:
        """Newest first. As in uv, the first index that knows a name is the only one used for it."""
        if name not in self._releases:
            indexes, locations = self._settings
            try:
                files = next(filter(None, (self._page(url, name) for url in indexes)), [])
                files += [file for place in locations for file in self._linked(place, name)]
            except (OSError, ValueError) as error:
                raise _unreachable(name, error) from None
            found: dict[Version, Release] = {}
            for file in files:
                ours = canonicalize_name(file.project or "") == name
                if ours and file.package_type in ("wheel", "sdist"):
                    with suppress(InvalidVersion):
                        version = Version(file.version or "")
                        found.setdefault(version, Release(version)).files.append(file)
            self._releases[name] = [found[version] for version in sorted(found, reverse=True)]
        return self._releases[name]

    def prefetch(self, names: Iterable[str]) -> None:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.releases, names))

    def download(self, file: DistributionPackage) -> Path:
        path = self.folder / "downloads" / Path(file.filename).name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            try:
                if file.url.startswith("file:") and (source := _local(file.url)):
                    shutil.copyfile(source, path)
                else:
                    self._client(file.url).download_package(
                        file, path, verify=bool(file.digests), timeout=_TIMEOUT
                    )
            except (OSError, ValueError) as error:
                raise _unreachable(file.filename, error) from None
        return path


def _unreachable(what: str, error: Exception) -> Unavailable:
    cause = uv_commands.without_credentials(str(error))
    return Unavailable(f"The package index did not deliver {what}: {cause}")

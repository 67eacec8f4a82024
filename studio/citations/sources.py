"""Reads the sources that a document names. The document is not trusted."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings

from evidence.errors import BadInput, Refusal, TooLarge
from studio.citations.check import Source
from studio.citations.claims import Reference

MAX_SOURCES = 500
_READERS = 16


def read_sources(references: Iterable[Reference], folder: Path) -> dict[Reference, Source | str]:
    """Each reference's source, or why it could not be read. Each place is read once."""
    found: dict[Reference, Source | str] = {}
    places: dict[Reference, str | Path] = {}
    for reference in dict.fromkeys(references):
        try:
            places[reference] = _locate(reference, folder.resolve())
        except BadInput as refusal:
            found[reference] = str(refusal)
    distinct = list(dict.fromkeys(places.values()))
    if len(distinct) > MAX_SOURCES:
        raise TooLarge(f"A document may cite {MAX_SOURCES} sources; this one has {len(distinct)}.")
    with ThreadPoolExecutor(_READERS) as pool:
        read = dict(zip(distinct, pool.map(_read, distinct), strict=True))
    return found | {reference: read[place] for reference, place in places.items()}


def _locate(reference: Reference, folder: Path) -> str | Path:
    if reference.address is None:
        raise BadInput(f"The document gives no address or file for {reference.name}.")
    try:
        parts = urlsplit(reference.address)
        if parts.scheme in ("http", "https"):
            return reference.address.partition("#")[0]
        if parts.scheme not in ("", "file") or parts.netloc:
            raise BadInput(f"{reference.name} is neither a web address nor a local file.")
        path = (folder / unquote(parts.path).replace("\\", "/")).resolve()
        if not _is_open_to(path, folder):
            raise BadInput(
                f"{reference.name} is hidden, private or outside the document's folder, "
                "and was not opened."
            )
        if not path.is_file():
            raise BadInput(f"{reference.name} is not a file in the document's folder.")
    except (ValueError, OSError, RuntimeError):
        raise BadInput(f"{reference.name} is not a usable address.") from None
    return path


def _is_open_to(path: Path, folder: Path) -> bool:
    # A document saved in the home folder has .ssh and Research Forge's own keys below it.
    home = Path(settings.FORGE_HOME).resolve()
    return (
        path.is_relative_to(folder)
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not (path.is_relative_to(home) and home.is_relative_to(folder))
    )


def _read(place: str | Path) -> Source | str:
    from studio.tools import reader

    try:
        page = reader.read_file(place) if isinstance(place, Path) else reader.read_page(place)
    except (reader.DownloadError, Refusal) as refusal:
        return str(refusal)
    address = place.name if isinstance(place, Path) else place
    return Source(address if page.title == address else f"{page.title} ({address})", page.text)

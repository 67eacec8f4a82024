"""Turns a web page or a file into the text that quotes are checked against."""

import re
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from evidence import pdf
from evidence.errors import Refusal
from missions.downloads import DownloadError, TooBig, download

READ_SECONDS = 20
MAX_PAGE_BYTES = 20 << 20
MAX_FILE_BYTES = 100 << 20
MAX_HTML_BYTES = 5 << 20
MAX_CHARACTERS = 3_000_000

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_HTML = re.compile(rb"<(!doctype html|html|head|body)\b", re.IGNORECASE)

# trafilatura asks urllib3 for SOCKS, which it would need only for downloads of its own.
warnings.filterwarnings("ignore", message="SOCKS support")


class Unreadable(DownloadError):
    pass


@dataclass(frozen=True)
class Snapshot:
    url: str  # empty for the user's own file
    title: str
    text: str
    authors: tuple[str, ...] = ()
    year: int | None = None


def printable(text: str) -> str:
    """Control characters could steer a terminal, and PostgreSQL stores no NUL."""
    return _CONTROL.sub("", text)


def one_line(text: str, limit: int = 300) -> str:
    return " ".join(printable(text).split())[:limit]


def read_page(url: str) -> Snapshot:
    deadline = time.monotonic() + READ_SECONDS
    with download(url, max_bytes=MAX_PAGE_BYTES, seconds=READ_SECONDS) as found:
        kind = found.content_type
        if kind.startswith(("image/", "audio/", "video/")):
            raise Unreadable(f"{url} is {kind}, not text.")
        data = b"".join(found.chunks())
    if kind == "text/plain" and found.charset and not pdf.is_pdf(data):
        with suppress(LookupError):
            data = data.decode(found.charset, "replace").encode("utf-8-sig", "replace")
    parts = urlsplit(found.url)
    name = unquote(f"{parts.hostname}{parts.path}").rstrip("/")
    return _extract(data, found.url, name, "html" in kind, deadline)


def read_file(path: Path) -> Snapshot:
    try:
        with path.open("rb") as file:
            return read_upload(file.read(MAX_FILE_BYTES + 1), path.name)
    except OSError as error:
        raise Unreadable(f"{path} cannot be read: {error.strerror}.") from None


def read_upload(data: bytes, name: str) -> Snapshot:
    if len(data) > MAX_FILE_BYTES:
        raise TooBig(f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB.")
    return _extract(data, "", name, name.lower().endswith((".html", ".htm")), float("inf"))


def _extract(data: bytes, url: str, name: str, is_html: bool, deadline: float) -> Snapshot:
    if pdf.is_pdf(data):
        found = _from_pdf(data, name, deadline)
    elif is_html or _HTML.match(data[:1024].lstrip()):
        found = _from_html(data, name)
    else:
        found = _from_text(data, name)
    text = printable(found.text).strip()
    if not text:
        raise Unreadable(f"{name} holds no text. A scan needs OCR first; scripts are not run.")
    if len(text) > MAX_CHARACTERS:
        raise TooBig(f"{name} holds more than {MAX_CHARACTERS:,} characters of text.")
    authors = tuple(filter(None, map(one_line, found.authors)))
    return Snapshot(url, one_line(found.title) or one_line(name), text, authors, found.year)


def _from_pdf(data: bytes, name: str, deadline: float) -> Snapshot:
    try:
        found = pdf.read(data, name, deadline)
    except Refusal as refusal:
        raise Unreadable(str(refusal)) from None
    # Without that page, the file would seem not to say what it does.
    if found.damaged:
        raise Unreadable(f"{name} cannot be read as a PDF: page {found.damaged[0]} is damaged.")
    return Snapshot("", found.title, "\n\n".join(found.pages))


def _from_html(data: bytes, name: str) -> Snapshot:
    import trafilatura

    if len(data) > MAX_HTML_BYTES:
        raise TooBig(f"{name} is a web page of more than {MAX_HTML_BYTES >> 20} MiB.")
    page = trafilatura.bare_extraction(
        data,
        include_comments=False,
        with_metadata=True,
        # The extensive search guesses a date from any text, and takes longer than all the rest.
        date_extraction_params={"extensive_search": False, "original_date": True},
    )
    if not isinstance(page, trafilatura.settings.Document):
        return Snapshot("", "", "")
    year = int(page.date[:4]) if page.date else None
    authors = tuple((page.author or "").split(";"))
    return Snapshot("", page.title or "", page.text or "", authors, year)


def _from_text(data: bytes, name: str) -> Snapshot:
    from charset_normalizer import from_bytes

    if (text := from_bytes(data).best()) is None:
        raise Unreadable(f"{name} is not a PDF, a web page or text.")
    return Snapshot("", "", str(text))

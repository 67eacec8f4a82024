"""The text of a PDF, page by page."""

import io
import math
import time
from dataclasses import dataclass

from evidence.errors import BadInput, TooLarge

MAX_PAGES = 5000


class UnreadablePdf(BadInput):
    pass


@dataclass(frozen=True)
class Pdf:
    title: str
    pages: list[str]  # a damaged page is empty, so that the others keep their numbers
    damaged: list[int]  # page numbers, from 1


def is_pdf(data: bytes) -> bool:
    return b"%PDF-" in data[:1024]


def read(data: bytes, name: str, deadline: float = math.inf) -> Pdf:
    """`deadline` is on the monotonic clock."""
    import pypdf

    # pypdf raises errors of many built-in kinds on a damaged file.
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        found = list(reader.pages[: MAX_PAGES + 1])
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadablePdf(f"{name} is locked with a password.") from None
    except Exception as error:
        raise UnreadablePdf(f"{name} cannot be read as a PDF: {error}") from None
    if len(found) > MAX_PAGES:
        raise TooLarge(f"{name} has more than {MAX_PAGES:,} pages.")
    try:
        title = str(reader.metadata.title or "") if reader.metadata else ""
    except Exception:
        title = ""
    pages, damaged = [], []
    for number, page in enumerate(found, 1):
        if time.monotonic() > deadline:
            raise UnreadablePdf(f"{name} takes too long to read: page {number} of {len(found)}.")
        try:
            pages.append(page.extract_text())
        except Exception:
            pages.append("")
            damaged.append(number)
    return Pdf(title, pages, damaged)

"""The text of a PDF, page by page."""

import io
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from evidence.errors import BadInput, TooLarge, Unavailable

if TYPE_CHECKING:
    from pypdf import PageObject

MAX_PAGES = 5000
PAGES_FOR_A_PROCESS = 25  # fewer are read before one has started
MAX_PROCESSES = 8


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
    shares = min(os.cpu_count() or 1, MAX_PROCESSES, len(found) // PAGES_FOR_A_PROCESS)
    try:
        texts = _in_processes(data, shares, deadline) if shares > 1 else _texts(found, deadline)
    except (TimeoutError, subprocess.TimeoutExpired):
        raise UnreadablePdf(f"{name} takes too long to read: it has {len(found)} pages.") from None
    except subprocess.CalledProcessError:
        raise Unavailable(f"The process that read {name} died. Is memory short?") from None
    damaged = [number for number, text in enumerate(texts, 1) if text is None]
    return Pdf(title, [text or "" for text in texts], damaged)


def _texts(pages: Iterable["PageObject"], deadline: float) -> list[str | None]:
    texts: list[str | None] = []
    for page in pages:
        if time.monotonic() > deadline:
            raise TimeoutError
        try:
            texts.append(page.extract_text())
        except Exception:
            texts.append(None)
    return texts


def _in_processes(data: bytes, shares: int, deadline: float) -> list[str | None]:
    """pypdf is pure Python: in a thread it would use one core, and hold up the server."""

    def share(first: int) -> list[str | None]:
        # -P, since the working directory may be a stranger's repository.
        command = [sys.executable, "-P", "-m", __name__, str(first), str(shares)]
        left = None if deadline == math.inf else deadline - time.monotonic()
        done = subprocess.run(command, input=data, capture_output=True, timeout=left, check=True)
        return json.loads(done.stdout)

    with ThreadPoolExecutor(shares) as pool:
        dealt = list(pool.map(share, range(shares)))
    return [dealt[n % shares][n // shares] for n in range(sum(map(len, dealt)))]


if __name__ == "__main__":
    from pypdf import PdfReader

    first, step = map(int, sys.argv[1:])
    own = PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages[first::step]
    json.dump(_texts(own, math.inf), sys.stdout)

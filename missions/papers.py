"""Registers papers, with the text of each page."""

import json
import os
import re
from pathlib import PurePosixPath

from evidence import pdf, store
from evidence.documents import decode, storable
from evidence.errors import BadInput
from missions import files
from missions.models import Paper
from missions.reach import Progress, Reach

MAX_BYTES = 200 << 20
ARXIV_PDF = "https://arxiv.org/pdf/"
_ARXIV = re.compile(
    r"(?:arxiv:\s*|https?://(?:www\.|export\.)?arxiv\.org/(?:abs|pdf)/)?"
    r"(\d{4}\.\d{4,5}(?:v\d+)?|[a-z-]+(?:\.[a-z]{2})?/\d{7}(?:v\d+)?)(?(1)(?:\.pdf)?)/?",
    re.IGNORECASE,
)


def add(location: str, reach: Reach, progress: Progress) -> Paper:
    """From a file, a URL or an arXiv id. A file of that name wins over an id."""
    arxiv = _ARXIV.fullmatch(location.strip())
    if (
        arxiv
        and not os.path.exists(reach.base / location)
        and not re.fullmatch(r"[^:]*\.pdf", location)
    ):
        location, name = ARXIV_PDF + arxiv[1], f"arXiv:{arxiv[1]}"
    else:
        name = PurePosixPath(location.partition("?")[0]).name
    return register(files.fetch(location, reach, MAX_BYTES, progress), name)


def register(blob: store.Blob, name: str) -> Paper:
    if not blob.size:
        raise BadInput(f"{name} is empty.")
    known = Paper.objects.filter(sha256=blob.sha256).first()
    if known and store.keep(known.pages_sha256):
        return known
    profile, texts = _extract(store.read_bytes(blob.sha256))
    texts = list(map(storable, texts))
    return Paper.objects.update_or_create(
        artifact_id=f"paper-{blob.sha256[:24]}",
        defaults={
            "sha256": blob.sha256,
            "name": storable(name)[:300],
            "extraction_profile": profile,
            "pages_sha256": store.put_bytes(json.dumps(texts).encode()).sha256,
            "page_count": len(texts) if any(map(str.strip, texts)) else 0,
        },
    )[0]


def pages(paper: Paper) -> list[str]:
    return json.loads(store.read_bytes(paper.pages_sha256))


def as_json(paper: Paper) -> dict[str, object]:
    names = ("artifact_id", "sha256", "extraction_profile", "page_count")
    return {name: getattr(paper, name) for name in names} | {"warning": warning(paper)}


def warning(paper: Paper) -> str | None:
    if paper.page_count:
        return None
    return (
        f"No text could be read from {paper.name}: it is a scan, locked, damaged, or neither PDF "
        "nor text. Its claims will show as not found in the paper."
    )


def _extract(data: bytes) -> tuple[str, list[str]]:
    if pdf.is_pdf(data):
        try:
            return "pdf-text-v1", pdf.read(data, "The paper").pages
        except pdf.UnreadablePdf:
            return "pdf-text-v1", []
    text = decode(data)
    if "\0" in text:
        return "none", []
    if text.lstrip().startswith("{") and '"nbformat"' in text:
        return "notebook-text-v1", [_notebook_text(text)]
    return "plain-text-v1", text.split("\f")


def _notebook_text(text: str) -> str:
    """Prose and stored outputs. Its raw JSON would offer counters and image data as numbers."""
    try:
        notebook = json.loads(text)
        sheets = notebook.get("worksheets", [notebook])
        pieces = []
        for cell in (cell for sheet in sheets for cell in sheet["cells"]):
            pieces.append(cell.get("source", "") if cell["cell_type"] != "code" else "")
            for output in cell.get("outputs", []):
                pieces.append(output.get("text") or output.get("data", {}).get("text/plain", ""))
        return "\n".join("".join(piece) for piece in pieces if piece)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return text

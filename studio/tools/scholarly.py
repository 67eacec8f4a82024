"""Paper search in arXiv, OpenAlex and Semantic Scholar."""

import re
from collections.abc import Callable, Iterable
from xml.etree import ElementTree

from studio.citations.words import STOP_WORDS
from studio.log.entries import Hit
from studio.services import service
from studio.tools.reader import one_line
from studio.tools.searching import SearchFailed, get, get_json, paced

PAPERS_A_SEARCH = 5
SECONDS_APART = {"arxiv": 3.0, "semantic_scholar": 1.0}
_FEED = {"": "http://www.w3.org/2005/Atom", "arxiv": "http://arxiv.org/schemas/atom"}


def arxiv(query: str) -> list[Hit]:
    words = [word for word in _words(query) if word.lower() not in STOP_WORDS]
    if not words:
        return []
    params = {
        "search_query": " AND ".join(f"all:{word}" for word in words[:6]),
        "max_results": PAPERS_A_SEARCH,
        "sortBy": "relevance",
    }
    with paced("arxiv", SECONDS_APART["arxiv"]):
        reply = get(f"{service('arxiv').url}/query", params)
    try:
        feed = ElementTree.fromstring(reply)
    except ElementTree.ParseError as error:
        raise ValueError(error) from None
    if not feed.tag.endswith("}feed"):
        raise ValueError("it is no Atom feed")
    return [_from_entry(entry) for entry in feed.findall("entry", _FEED)]


def _from_entry(entry: ElementTree.Element) -> Hit:
    def text(tag: str) -> str:
        return entry.findtext(tag, "", _FEED)

    if "/api/errors" in text("id"):
        raise SearchFailed(f"arXiv refused the query: {text('summary')}")
    pdf = entry.find("link[@title='pdf']", _FEED)
    return _paper(
        url=text("id"),
        title=text("title"),
        abstract=text("summary"),
        authors=(name.text for name in entry.findall("author/name", _FEED)),
        year=int(text("published")[:4]) if text("published") else None,
        doi=text("arxiv:doi"),
        full_text_url=None if pdf is None else pdf.get("href"),
    )


def openalex(query: str) -> list[Hit]:
    own = service("openalex")
    params = {
        "search": " ".join(_words(query)),
        "filter": "is_retracted:false",
        "per_page": PAPERS_A_SEARCH,
        "select": "id,doi,title,publication_year,authorships,abstract_inverted_index,"
        "best_oa_location",
    }
    # Its limit of 100 requests a second is beyond what runs can send.
    reply = get_json(f"{own.url}/works", params | ({"api_key": own.key} if own.key else {}))
    return [
        _paper(
            url=work.get("doi") or work["id"],
            title=work.get("title"),
            abstract=_uninverted(work.get("abstract_inverted_index") or {}),
            authors=(each["author"].get("display_name") for each in work.get("authorships") or ()),
            year=work.get("publication_year"),
            doi=work.get("doi"),
            full_text_url=(work.get("best_oa_location") or {}).get("pdf_url"),
        )
        for work in reply["results"]
    ]


def _uninverted(index: dict[str, list[int]]) -> str:
    placed = sorted((place, word) for word, places in index.items() for place in places)
    return " ".join(word for _, word in placed)


def semantic_scholar(query: str) -> list[Hit]:
    own = service("semantic_scholar")
    params = {
        "query": " ".join(_words(query)),
        "limit": PAPERS_A_SEARCH,
        "fields": "url,title,abstract,authors,year,externalIds,openAccessPdf",
    }
    with paced(own.name, SECONDS_APART[own.name]):
        reply = get_json(
            f"{own.url}/paper/search", params, {"x-api-key": own.key} if own.key else {}
        )
    return [
        _paper(
            url=paper["url"],
            title=paper.get("title"),
            abstract=paper.get("abstract"),
            authors=(author.get("name") for author in paper.get("authors") or ()),
            year=paper.get("year"),
            doi=(paper.get("externalIds") or {}).get("DOI"),
            full_text_url=(paper.get("openAccessPdf") or {}).get("url"),
        )
        for paper in (reply["data"] if reply["total"] else ())
    ]


SERVICES: dict[str, Callable[[str], list[Hit]]] = {
    search.__name__: search for search in (arxiv, openalex, semantic_scholar)
}


def _words(query: str) -> list[str]:
    """Each service reads some punctuation as an operator, or refuses it."""
    return re.findall(r"\w+(?:\.\d+)?", query)


def _paper(
    url: str,
    title: str | None,
    abstract: str | None,
    authors: Iterable[str | None],
    year: int | None,
    doi: str | None,
    full_text_url: str | None,
) -> Hit:
    return Hit(
        url=one_line(url, 2000),
        title=one_line(title or url),
        abstract=one_line(abstract or "", 10_000),
        authors=[one_line(name) for name in authors if name],
        year=year,
        doi=one_line(doi or "").removeprefix("https://doi.org/"),
        full_text_url=one_line(full_text_url or "", 2000),
    )

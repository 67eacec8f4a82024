"""Paper search in arXiv, OpenAlex and Semantic Scholar, and the papers one citation away."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import Any, Literal
from urllib.parse import quote
from xml.etree import ElementTree

from studio.citations.words import STOP_WORDS
from studio.log.entries import Hit
from studio.services import service
from studio.tools.code_links import code_links
from studio.tools.reader import one_line
from studio.tools.searching import SearchFailed, get, get_json, paced

Hop = Literal["references", "citers"]

PAPERS_A_SEARCH = 5
PAPERS_A_HOP = 100
MAX_PAGES = 3
SECONDS_APART = {"arxiv": 3.0, "semantic_scholar": 1.0, "crossref": 1.0}
_FEED = {
    "": "http://www.w3.org/2005/Atom",
    "arxiv": "http://arxiv.org/schemas/atom",
    "search": "http://a9.com/-/spec/opensearch/1.1/",
}
_ARXIV_ID = re.compile(
    r"(?:arxiv\.org/(?:abs|pdf)/|10\.48550/arxiv\.)(\d{4}\.\d{4,5}|[a-z.-]+/\d{7})", re.IGNORECASE
)


def arxiv(query: str, wanted: int = PAPERS_A_SEARCH) -> list[Hit]:
    """`query` may hold several, a line each: arXiv takes only one request every three seconds."""
    groups = [
        " AND ".join(f"all:{word}" for word in words[:6])
        for line in query.splitlines()
        if (words := [word for word in _words(line) if word.lower() not in STOP_WORDS])
    ]
    if not groups:
        return []
    search = " OR ".join(f"({group})" for group in groups) if groups[1:] else groups[0]
    return _first(wanted, _arxiv_pages({"search_query": search, "max_results": wanted}))


def _arxiv_pages(params: dict[str, Any]) -> Iterator[list[Hit]]:
    start = 0
    while True:
        with paced("arxiv", SECONDS_APART["arxiv"]):
            reply = get(
                f"{service('arxiv').url}/query", params | {"start": start, "sortBy": "relevance"}
            )
        try:
            feed = ElementTree.fromstring(reply)
        except ElementTree.ParseError as error:
            raise ValueError(error) from None
        if not feed.tag.endswith("}feed"):
            raise ValueError("it is no Atom feed")
        yield (hits := [_from_entry(entry) for entry in feed.findall("entry", _FEED)])
        start += len(hits)
        if not hits or start >= int(feed.findtext("search:totalResults", "0", _FEED)):
            return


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
        comment=text("arxiv:comment"),
    )


def openalex(query: str, wanted: int = PAPERS_A_SEARCH, with_retracted: bool = False) -> list[Hit]:
    params = {"search": " ".join(_words(query)), "per_page": wanted}
    params |= {} if with_retracted else {"filter": "is_retracted:false"}
    return _first(wanted, _openalex_pages(params))


def openalex_hop(paper: Hit, hop: Hop) -> list[Hit]:
    relation = "cited_by" if hop == "references" else "cites"
    wanted = PAPERS_A_HOP // 4  # they come most cited first
    params = {"filter": f"{relation}:{paper.openalex_id}", "sort": "cited_by_count:desc"}
    return _first(wanted, _openalex_pages(params | {"per_page": wanted}))


def _openalex_pages(params: dict[str, Any]) -> Iterator[list[Hit]]:
    own, seen = service("openalex"), 0
    params = params | ({"api_key": own.key} if own.key else {})
    params["select"] = (
        "id,doi,title,publication_year,authorships,abstract_inverted_index,best_oa_location,"
        "cited_by_count,is_retracted"
    )
    # Its limit of 100 requests a second is beyond what runs can send.
    for page in count(1):
        reply = get_json(f"{own.url}/works", params | {"page": page})
        yield [_from_work(work) for work in reply["results"]]
        seen += len(reply["results"])
        if not reply["results"] or seen >= reply.get("meta", {}).get("count", 0):
            return


def _from_work(work: dict[str, Any]) -> Hit:
    return _paper(
        url=work.get("doi") or work["id"],
        title=work.get("title"),
        abstract=_uninverted(work.get("abstract_inverted_index") or {}),
        authors=(each["author"].get("display_name") for each in work.get("authorships") or ()),
        year=work.get("publication_year"),
        doi=work.get("doi"),
        full_text_url=(work.get("best_oa_location") or {}).get("pdf_url"),
        openalex_id=one_line(work["id"].rpartition("/")[2], 30),
        citations=work.get("cited_by_count"),
        retracted=work.get("is_retracted") or None,
    )


def _uninverted(index: dict[str, list[int]]) -> str:
    placed = sorted((place, word) for word, places in index.items() for place in places)
    return " ".join(word for _, word in placed)


def semantic_scholar(query: str, wanted: int = PAPERS_A_SEARCH) -> list[Hit]:
    params = {"query": " ".join(_words(query)), "limit": wanted}
    return _first(wanted, _scholar_pages("search", params))


def semantic_scholar_hop(paper: Hit, hop: Hop) -> list[Hit]:
    name = quote(f"ARXIV:{paper.arxiv_id}" if paper.arxiv_id else f"DOI:{paper.doi}", safe=":/")
    path, inside = (
        ("references", "citedPaper") if hop == "references" else ("citations", "citingPaper")
    )
    try:
        pages = _scholar_pages(f"{name}/{path}", {"limit": PAPERS_A_HOP}, inside)
        return sorted(_first(PAPERS_A_HOP, pages), key=lambda hit: -(hit.citations or 0))
    except SearchFailed as failure:
        if failure.status == 404:  # it does not know the paper
            return []
        raise


def _scholar_pages(path: str, params: dict[str, Any], inside: str = "") -> Iterator[list[Hit]]:
    own, offset = service("semantic_scholar"), 0
    fields = "url,title,abstract,authors,year,externalIds,openAccessPdf,citationCount"
    while offset is not None:
        with paced(own.name, SECONDS_APART[own.name]):
            reply = get_json(
                f"{own.url}/paper/{path}",
                params | {"fields": fields, "offset": offset},
                {"x-api-key": own.key} if own.key else {},
            )
        # A search with no hits has no `data`. References that a publisher withholds are null.
        rows = (reply["data"] if inside or reply["total"] else None) or ()
        papers = [row[inside] if inside else row for row in rows]
        yield [_from_scholar(paper) for paper in papers if paper.get("url")]
        offset = reply.get("next")


def _from_scholar(paper: dict[str, Any]) -> Hit:
    ids = paper.get("externalIds") or {}
    preprint = ids.get("ArXiv") and f"https://arxiv.org/pdf/{ids['ArXiv']}"
    return _paper(
        url=paper["url"],
        title=paper.get("title"),
        abstract=paper.get("abstract"),
        authors=(author.get("name") for author in paper.get("authors") or ()),
        year=paper.get("year"),
        doi=ids.get("DOI"),
        full_text_url=(paper.get("openAccessPdf") or {}).get("url") or preprint,
        also_at=preprint,
        citations=paper.get("citationCount"),
    )


SERVICES: dict[str, Callable[..., list[Hit]]] = {
    search.__name__: search for search in (arxiv, openalex, semantic_scholar)
}


def crossref(dois: Sequence[str]) -> list[Hit]:
    """The DOIs that Crossref knows, each with whether it is retracted."""
    # A comma would end the filter's value.
    asked = ",".join(f"doi:{doi}" for doi in dois if "," not in doi)
    if not asked:
        return []
    with paced("crossref", SECONDS_APART["crossref"]):
        reply = get_json(f"{service('crossref').url}/works", {"filter": asked, "rows": len(dois)})
    return [
        Hit(
            url="",
            title="",
            doi=one_line(work["DOI"]),
            retracted=any(each["type"] == "retraction" for each in work.get("updated-by") or ()),
        )
        for work in reply["message"]["items"]
    ]


def _first(wanted: int, pages: Iterator[list[Hit]]) -> list[Hit]:
    return list(islice(chain.from_iterable(islice(pages, MAX_PAGES)), wanted))


def _words(query: str) -> list[str]:
    """Each service reads some punctuation as an operator, or refuses it."""
    return re.findall(r"\w+(?:\.\d+)?", query)


def _paper(
    url: str,
    title: str | None,
    abstract: str | None,
    authors: Iterable[str | None],
    doi: str | None,
    full_text_url: str | None,
    comment: str = "",
    also_at: str | None = None,
    **facts: Any,
) -> Hit:
    preprint = _ARXIV_ID.search(f"{url} {doi} {also_at} {full_text_url}")
    return Hit(
        url=one_line(url, 2000),
        title=one_line(title or url),
        abstract=one_line(abstract or "", 10_000),
        authors=[one_line(name) for name in authors if name],
        doi=one_line(doi or "").removeprefix("https://doi.org/"),
        full_text_url=one_line(full_text_url or "", 2000),
        arxiv_id=preprint[1] if preprint else "",
        code_urls=code_links(f"{comment} {abstract}"),
        **facts,
    )

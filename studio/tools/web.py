"""Web search, through SearXNG or ddgs."""

from django.conf import settings

from studio.log.entries import Hit
from studio.tools.reader import one_line
from studio.tools.searching import SearchFailed, get_json

MAX_HITS = 20
# ddgs would ask these first and stop there. General engines find their articles too.
_ENCYCLOPEDIAS = {"wikipedia", "grokipedia"}


def available() -> bool:
    return bool(settings.FORGE_SEARCH_URL) or not settings.FORGE_OFFLINE


def search(query: str) -> list[Hit]:
    found = _searxng(query) if settings.FORGE_SEARCH_URL else _ddgs(query)
    return [Hit(url=one_line(url, 2000), title=one_line(title)) for url, title in found[:MAX_HITS]]


def _searxng(query: str) -> list[tuple[str, str]]:
    url = f"{settings.FORGE_SEARCH_URL.removesuffix('/search')}/search"
    try:
        reply = get_json(url, {"q": query, "format": "json"})
    except SearchFailed as failure:
        if failure.status == 403:
            raise SearchFailed(f"{failure} Add json to SearXNG's search.formats.") from None
        raise
    if not reply["results"] and (silent := reply.get("unresponsive_engines")):
        raise SearchFailed(f"SearXNG got no answer from {', '.join(name for name, *_ in silent)}.")
    return [(hit["url"], hit.get("title") or "") for hit in reply["results"] if hit.get("url")]


def _ddgs(query: str) -> list[tuple[str, str]]:
    from ddgs import DDGS
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    engines = ",".join(name for name in ENGINES["text"] if name not in _ENCYCLOPEDIAS)
    try:
        found = DDGS().text(query, backend=engines)
    except DDGSException as error:
        # It says "no results" when it is rate-limited too, so that cannot count as empty.
        raise SearchFailed(f"ddgs returned nothing, and may be rate-limited: {error}") from None
    return [(hit["href"], hit["title"]) for hit in found]

"""Where each outside service is, and how to be polite to it."""

import re
from dataclasses import dataclass, field

from django.conf import settings

_PUBLIC_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openrouter": "https://openrouter.ai/api/v1",
    "openai": "https://api.openai.com/v1",
    "arxiv": "https://export.arxiv.org/api",
    "openalex": "https://api.openalex.org",
    "semantic_scholar": "https://api.semanticscholar.org/graph/v1",
    "crossref": "https://api.crossref.org",
}
_SHORTEST_SECRET = 8  # Local servers are given keys such as "none".


@dataclass(frozen=True)
class Service:
    name: str
    url: str
    key: str = field(repr=False)
    named: bool  # its address comes from the settings

    @property
    def own_server(self) -> bool:
        return self.named and self.name != "openrouter"

    @property
    def reachable(self) -> bool:
        return self.named or not settings.FORGE_OFFLINE


def service(name: str) -> Service:
    own = settings.STUDIO_KEYS_AND_URLS[name]
    return Service(name, own["url"] or _PUBLIC_URLS[name], own["key"], bool(own["url"]))


def redacted(message: str) -> str:
    """Servers repeat keys in their error messages."""
    for own in settings.STUDIO_KEYS_AND_URLS.values():
        if len(own["key"]) >= _SHORTEST_SECRET:
            message = message.replace(own["key"], "[key]")
    return re.sub(r"(?<=://)[^/\s@]+@", "", message)


def seconds_to_wait(retry_after: str | None) -> float | None:
    seconds = re.fullmatch(r"\d+(\.\d+)?", retry_after or "")
    return float(seconds[0]) if seconds else None

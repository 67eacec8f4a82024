"""Takes from a page the links and buttons that the policy would refuse.

Pages need not know about roles. This is a courtesy: the refusal itself is made elsewhere. Users'
text is escaped by now, so every tag that these patterns meet is one of ours.
"""

import html
import re
from functools import lru_cache
from urllib.parse import unquote, urljoin

from forge_site.access import policy
from forge_site.access.models import Role

_LINK = re.compile(r'<a\b[^>]*\bhref="(?P<address>[^":]*)"[^>]*>.*?</a>', re.DOTALL)
_FORM = re.compile(r'(?P<tag><form\b[^>]*\bmethod="post"[^>]*>).*?</form>', re.DOTALL)
_ACTION = re.compile(r'\baction="([^"]*)"')
_SUBMIT = re.compile(r'<button\b(?![^>]*\btype="button")[^>]*>.*?</button>', re.DOTALL)
_FIELD = re.compile(r"<(input|select|textarea)\b")

_allows = lru_cache(4096)(policy.allows)


def without_refused(page: str, role: Role, here: str) -> str:
    def allowed(address: str, method: str) -> bool:
        path = re.split("[?#]", html.unescape(address))[0]
        return path.startswith("//") or _allows(role, unquote(urljoin(here, path)), method)

    def link(found: re.Match[str]) -> str:
        return found[0] if allowed(found["address"], "GET") else ""

    def form(found: re.Match[str]) -> str:
        action = _ACTION.search(found["tag"])
        if allowed(action[1] if action else "", "POST"):
            return found[0]
        # What it shows, such as a run's questions, is still worth reading.
        return _FIELD.sub(r"<\1 disabled", _SUBMIT.sub("", found[0]))

    return _FORM.sub(form, _LINK.sub(link, page))

"""Leaves a draft one way to point at a source: the id of a quote."""

import re

from studio.log.state import RunState

MARKER = re.compile(r" ?\[(Q\d+)\]")
NO_QUOTE = "Q0"

_WRAPPED = re.compile(r"\A```(?:markdown|md)?\n(.*)\n```\Z", re.DOTALL)
_OWN_REFERENCES = re.compile(
    r"^[#*_ ]*(?:references|sources|bibliography|works cited|参考文献|参考资料|来源)[*_:： ]*$"
    r"(?:\n(?!#).*)*|^ {0,3}\[[^\]\n]+\]:.*$",
    re.IGNORECASE | re.MULTILINE,
)
_CODE = re.compile(r"(^```.*?^```|`[^`\n]+`)", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"(!?)\[([^\[\]\n]*)\]\((?:[^()\n]|\([^()\n]*\))*\)")
_ADDRESS = re.compile(r"(?:https?://|www\.)[!-'*-;=?-Z^-~]+(?<![.,;:!?*])", re.IGNORECASE)
_ID = r"(?:Q ?\d{1,4}|[S^]\d{1,4}|[1-9]\d{0,2})"
_CITATION = re.compile(
    rf"[\[【]{{1,2}}(\^?{_ID}(?: *[,;，、–-] *{_ID})*)[\]】]{{1,2}}", re.IGNORECASE
)
_TAG = re.compile(r"<(?=[A-Za-z/!?])")


def _known_addresses(state: RunState) -> set[str]:
    known = " ".join(
        [
            state.created.question,
            *(source.url for source in state.sources.values()),
            *(quote.text for quote in state.quotes.values()),
        ]
    )
    return set(_ADDRESS.findall(known))


def _without_links(text: str, addresses: set[str]) -> str:
    text = _LINK.sub(_unlinked, text)
    return _ADDRESS.sub(lambda url: url[0] if url[0] in addresses else "‹link removed›", text)


def uncited(text: str, state: RunState) -> str:
    """For text that no checker reads, and that so must not look as if it cited anything."""
    return MARKER.sub("", _without_links(text, _known_addresses(state)))


def tidied(reply: str, state: RunState) -> str:
    addresses = _known_addresses(state)

    def prose(text: str) -> str:
        text = _without_links(text, addresses)
        return _TAG.sub("&lt;", _CITATION.sub(_markers, text)).replace("](", "] (")

    body = _OWN_REFERENCES.sub("", _WRAPPED.sub(r"\1", reply.replace("\r\n", "\n")))
    pieces = _CODE.split(body)
    return "".join(piece if at % 2 else prose(piece) for at, piece in enumerate(pieces)).strip()


def _unlinked(link: re.Match[str]) -> str:
    label = f"[{link[2]}]"
    return "" if link[1] else label if _CITATION.fullmatch(label) else link[2]


def _markers(citation: re.Match[str]) -> str:
    """A bare [1] would pass for one of ours, so it counts as citing a quote that does not exist."""
    inside = citation[1].upper().replace(" ", "").lstrip("^")
    if not inside.startswith("Q"):
        return f"[{NO_QUOTE}]"
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:[–-]Q?(\d+))?", inside):
        numbers += range(int(first), min(int(last or 0), int(first) + 20) + 1) or [int(first)]
    return "".join(f"[Q{number}]" for number in numbers)

"""Leaves a draft one way to point at a source: the id of a quote."""

import re

from studio.log.state import RunState

MARKER = re.compile(r" ?\[(Q\d+)\]")
NO_QUOTE = "Q0"

_WRAPPED = re.compile(r"\A```(?:markdown|md)?\n(.*)\n```\Z", re.DOTALL)
MARKERS = re.compile(r"((?: ?\[Q\d+\])+)")
_LISTING = re.compile(
    r"^[#*_ ]*(?:(?:key |main |selected )?(?:references?|sources|citations|bibliography)"
    r"(?: and \w+)?|works cited|further reading"
    r"|参考(?:文献|资料|来源|链接)|(?:资料|引用|信息)?来源|延伸阅读)"
    r"[*_:： ]*$(?:\n(?!#).*)*",
    re.IGNORECASE | re.MULTILINE,
)
_LINK_DEFINITION = re.compile(r"^ {0,3}\[[^\]\n]+\]:.*$", re.MULTILINE)
_CITED_PROSE = re.compile(
    r"^(?!.*://).*(?:\w+\W+){3}\w+\W*[\[【(]Q\d|[\u4e00-\u9fff]{6}\W?[\[【(]Q\d", re.MULTILINE
)
_BRACKETS = str.maketrans("［］〔〕", "[][]")
_ANY_QUOTE_ID = re.compile(
    r"[\[【(（]([^\[\]【】()（）\n]{0,40}\bQ ?\d[^\[\]【】()（）\n]{0,40})[\]】)）]"
)
_LOOK_ALIKE = re.compile(
    r"[\[【](?:(?:source|ref\.?|reference|citation|来源|文献) ?\d+[^\]】\n]{0,30}"
    r"|\d+[,;:] ?pp?\.[^\]】\n]{1,20})[\]】]",
    re.IGNORECASE,
)
_INTERVAL = re.compile(r"(?:\b(?:in|interval|range|within)|[∈=]|区间) ?\Z")
_CITES_IN_A_FENCE = re.compile(r"\[Q\d|\w\w\.? \[\d{1,3}\](?:[.,]|$)", re.MULTILINE)
_FENCE = re.compile(r"```+\w*|~~~+\w*")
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
        # A fence that closes nowhere would hide all that follows it from the checker.
        text = re.sub(r"\\([\[\]])", r"\1", _FENCE.sub("", text)).translate(_BRACKETS)
        text = _CITATION.sub(_markers, _without_links(text, addresses))
        text = _LOOK_ALIKE.sub(f"[{NO_QUOTE}]", _ANY_QUOTE_ID.sub(lambda m: _ids(m, state), text))
        return _TAG.sub("&lt;", text).replace("](", "] (")

    def is_code(piece: str) -> bool:
        return not (piece.startswith("```") and _CITES_IN_A_FENCE.search(piece))

    body = _LINK_DEFINITION.sub("", _WRAPPED.sub(r"\1", reply.replace("\r\n", "\n")))
    # A section on the sources of something is part of the answer; a list of works is not.
    body = _LISTING.sub(lambda section: section[0] * bool(_CITED_PROSE.search(section[0])), body)
    pieces = enumerate(_CODE.split(body))
    return "".join(text if at % 2 and is_code(text) else prose(text) for at, text in pieces).strip()


def _ids(bracket: re.Match[str], state: RunState) -> str:
    """(Q2) and [Q1; p. 2] cite. In "sales (Q3 2020)", Q3 is a quarter."""
    named = [f"Q{number}" for number in re.findall(r"\bQ ?(\d{1,4})", bracket[1])]
    rest = re.sub(r"\bQ ?\d+|\b(?:and|see)\b|\W", "", bracket[1])
    if bracket[0][0] in "(（" and (rest or not state.quotes.keys() >= set(named)):
        return bracket[0]
    return "".join(f"[{name}]" for name in named)


def _unlinked(link: re.Match[str]) -> str:
    label = f"[{link[2]}]"
    return "" if link[1] else label if _CITATION.fullmatch(label) else link[2]


def _markers(citation: re.Match[str]) -> str:
    """A bare [1] would pass for one of ours, so it counts as citing a quote that does not exist."""
    inside = citation[1].upper().replace(" ", "").lstrip("^")
    if re.fullmatch(r"\d+,\d+", inside) and _INTERVAL.search(
        citation.string[max(0, citation.start() - 12) : citation.start()]
    ):
        return citation[0]
    if not inside.startswith("Q"):
        return f"[{NO_QUOTE}]"
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:[–-]Q?(\d+))?", inside):
        numbers += range(int(first), min(int(last or 0), int(first) + 20) + 1) or [int(first)]
    return "".join(f"[Q{number}]" for number in numbers)

"""Flattens Markdown into blocks of plain text in which every link is still in its place."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

# A link becomes OPEN, its text, and LINK. Code stands between two CODEs.
OPEN, LINK, CODE = "\ufff9", "\ufffc", "\ufffa"
_RESERVED = str.maketrans("", "", OPEN + LINK + CODE)
_ANCHOR = re.compile(r"""<a\s[^>]*?href=["']([^"']+)""", re.IGNORECASE)
# A power after a number, a citation after a word or a stop, and neither after a unit: m².
_RAISED = re.compile(
    r"(?<=\d)<sup>([-−]?\d+)</sup>|(?:(?<=[^\w])|(?<=\w{4}))<sup>(\d[\d,–-]{0,40})</sup>"
)
_HTML_BREAK = re.compile(r"<(?:br|/?p|/?div|/?li|/?t[dh])\b", re.IGNORECASE)


@dataclass
class Block:
    line: int
    text: str = ""
    # One for each LINK in the text. A footnote's is "^" and its label.
    targets: list[str] = field(default_factory=list)
    heading: int = 0
    footnote: str | None = None
    bulleted: bool = False
    # In a numbered list: the line where the list starts, and this item's number.
    item: tuple[int, str] | None = None


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return True  # Nothing is rendered, and a link that is dropped here would pass unseen.


def read_blocks(markdown: str) -> tuple[list[Block], dict[str, str]]:
    """The blocks, and the addresses that `[label]: address` lines define."""
    parser = _Parser().enable("table").disable("html_block").use(front_matter_plugin)
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    # In Markdown, [1][2] is one link. Its author means two.
    markdown = re.sub(r"(\[\d{1,3}\])(?=\[\d{1,3}\])", r"\1 ", markdown)
    markdown = _RAISED.sub(lambda m: f"^{m[1]}" if m[1] else f"[{m[2]}]", markdown)
    env: dict[str, dict[str, dict[str, str]]] = {}
    blocks: list[Block] = []
    lists: list[tuple[int, int]] = []
    heading, bullets, footnote, in_row = 0, 0, None, False
    item: tuple[int, str] | None = None
    for token in parser.parse(markdown, env):
        line = token.map[0] + 1 if token.map else 0
        match token.type:
            case "heading_open" | "heading_close":
                heading = int(token.tag[1]) if token.nesting > 0 else 0
            case "footnote_reference_open" | "footnote_reference_close":
                footnote = token.meta.get("label")
            case "bullet_list_open" | "bullet_list_close":
                bullets += token.nesting
            case "ordered_list_open":
                lists.append((line, 0))
            case "ordered_list_close":
                lists.pop()
                item = None
            case "list_item_open" if token.info:
                # The number as typed, unless the items are all typed "1.".
                start, last = lists.pop()
                lists.append((start, max(int(token.info), last + 1)))
                item = (start, str(lists[-1][1]))
            case "tr_open":
                blocks.append(Block(line, "|"))
                in_row = True
            case "tr_close":
                in_row = False
            case "inline":
                if not in_row:
                    blocks.append(Block(line, "", [], heading, footnote, bullets > 0, item))
                text = _flatten(token, blocks[-1].targets)
                blocks[-1].text += f" {text} |" if in_row else text
    defined = {label: found["href"] for label, found in env.get("references", {}).items()}
    return blocks, defined


def _flatten(inline: Token, targets: list[str]) -> str:
    parts = []
    href = ""
    for child in inline.children or ():
        content = child.content.translate(_RESERVED)
        html = content.lower() if child.type == "html_inline" else ""
        if child.type == "link_open" or _ANCHOR.match(html):
            href = str(child.attrs["href"]) if not html else _ANCHOR.findall(content)[0]
            parts.append(OPEN)
        elif child.type == "link_close" or (html == "</a>" and href):
            parts.append(LINK)
            targets.append(href)
            href = ""
        elif child.type == "footnote_ref":
            parts.append(OPEN + LINK)
            targets.append("^" + child.meta["label"])
        elif child.type == "code_inline":
            parts.append(CODE + content + CODE)
        elif child.type in ("softbreak", "hardbreak"):
            parts.append("\n")
        elif child.type == "text":
            parts.append(content)
        elif _HTML_BREAK.match(html):
            parts.append(" ")
    return "".join(parts)

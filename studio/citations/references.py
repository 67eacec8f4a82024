"""A document's footnotes and its list of references."""

import re
from collections.abc import Iterator

from studio.citations.blocks import CODE, LINK, OPEN, Block
from studio.citations.claims import Reference
from studio.citations.words import HAN

URL = (
    rf"https?://(?:[^\s<>()\[\]|\"{HAN}，。；：！？（）【】{OPEN}{LINK}{CODE}]|\([^\s()]{{0,100}}\))+"
    r"(?<![.,;:!?'])"
)
_ADDRESSES = [
    (re.compile(f"({URL})"), "{}"),
    (re.compile(r"\b(10\.\d{4,9}/\S*[^\s.,;])"), "https://doi.org/{}"),
    (re.compile(r"(?i)\barxiv:\s?(\d{4}\.\d{4,5}(?:v\d+)?)"), "https://arxiv.org/pdf/{}"),
    (re.compile(rf"(?i){CODE}([^{CODE}]+\.(?:pdf|txt|md|html?)){CODE}"), "{}"),
    (re.compile(r"(?i)(?<![^\s(])([^\s()]+\.(?:pdf|txt|md|html?))\b"), "{}"),
]
_TITLE = re.compile(
    r"[\d.\s]*(?:references?|sources?|bibliography|works cited|citations|(?:foot|end)notes"
    r"|参考文献|参考资料|参考来源|资料来源|来源|引用)\s*[:：]?\s*",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"^[\[【](\d{1,3})[\]】]", re.MULTILINE)


def split_references(blocks: list[Block]) -> tuple[list[Block], dict[str, list[Reference]]]:
    """The blocks that make claims, and the sources behind each number or "^label"."""
    body: list[Block] = []
    entries: dict[str, list[Block]] = {}
    listing = False
    for block in blocks:
        titled = bool(_TITLE.fullmatch(block.text))
        listing = titled or (listing and not block.heading)
        if block.footnote:
            entries.setdefault(f"^{block.footnote}", []).append(block)
        elif numbered := list(_bracketed(block, listing)):
            for number, entry in numbered:
                entries.setdefault(number, []).append(entry)
        elif listing and block.item:
            entries.setdefault(block.item[1], []).append(block)
        elif not titled and not (listing and block.bulleted):
            body.append(block)
    if not any(label.isdigit() for label in entries):
        body = _take_closing_list(body, entries)
    return body, {label: _sources(label, parts) for label, parts in entries.items()}


def _bracketed(block: Block, listing: bool) -> Iterator[tuple[str, Block]]:
    """Entries written as "[1] Title", often several to a paragraph."""
    before, *pieces = _ENTRY.split(block.text)
    if before and not _TITLE.fullmatch(before):
        return
    targets = iter(block.targets)
    for number, text in zip(pieces[::2], pieces[1::2], strict=True):
        entry = Block(block.line, text, [next(targets) for _ in range(text.count(LINK))])
        # Elsewhere, "[1] shows that…" opens a sentence.
        if listing or before or _addresses(entry):
            yield number, entry


def _take_closing_list(body: list[Block], entries: dict[str, list[Block]]) -> list[Block]:
    """A numbered list at the very end is the references, if the text before it cites by number."""
    if not body or not (last := body[-1].item):
        return body
    rest = [block for block in body if not block.item or block.item[0] != last[0]]
    if not any(re.search(r"[\[【]\d", block.text) for block in rest):
        return body
    for block in body:
        if block.item and block.item[0] == last[0]:
            entries.setdefault(block.item[1], []).append(block)
    return rest


def _sources(label: str, parts: list[Block]) -> list[Reference]:
    addresses = [address for part in parts for address in _addresses(part)]
    if not addresses:
        return [Reference(f"[{label}]")]
    return [Reference(address, address) for address in dict.fromkeys(addresses)]


def _addresses(entry: Block) -> list[str]:
    if links := [target for target in entry.targets if not target.startswith(("#", "^"))]:
        return links
    for pattern, form in _ADDRESSES:
        if found := pattern.findall(entry.text):
            return [form.format(each) for each in found]
    return []

"""The cited sentences of a Markdown document."""

import re
from collections.abc import Iterator

from evidence.errors import TooLarge
from studio.citations.blocks import CODE, LINK, OPEN, Block, read_blocks
from studio.citations.claims import Claim, Reference
from studio.citations.references import URL, split_references
from studio.citations.sentences import NUMBERS, split_prose

MAX_CHARACTERS = 2_000_000

_CITATION = re.compile(
    rf"{CODE}(?P<code>[^{CODE}]*){CODE}"
    rf"|(?:{OPEN}(?P<anchor>[^{OPEN}{LINK}]*))?(?P<link>{LINK})"
    rf"|[\[【](?P<numbers>{NUMBERS})[\]】]"
    rf"|(?P<url>{URL})"
    r"|(?<![\w\]])\[(?P<words>[^\[\]\n\ufff9-\ufffc]{1,200})\]\[(?P<label>[^\W\d][\w -]{0,80})\]"
)
# Link text that names the source, and is no part of what the sentence says.
_LABEL = re.compile(
    r"\W*(?:\d{1,3}|source|src|ref|link|here|pdf|来源|链接)?\W*\d{0,3}\W*|https?://\S+|www\.\S+"
    r"|[\w .,&-]{1,60},? \(?(?<!\bin )(?:19|20)\d\d[a-z]?\)?(?<=\))"
    r"|[\w .&-]{1,60}(?:,| et al\.) (?:19|20)\d\d[a-z]?",
    re.IGNORECASE,
)
_ASIDE = re.compile(r"(?:[(（](?:see |sources?: ?|来源：)?|\ufffc[,;] ?)\Z", re.IGNORECASE)
_AFTER_STOP = re.compile(r"[.!?。！？\ufffc][\"”]?\s*\Z")
_NO_MORE = re.compile(r"\s*(?:\Z|[A-Z\ufff9])")
_LEFTOVERS = re.compile(
    rf"[(（\[](?:see|sources?:|来源：)?[\s,;]*(?:(?:{LINK}[\s,;]*)+)[)）\]]", re.IGNORECASE
)


def markdown_claims(markdown: str) -> tuple[list[Claim], int]:
    """The sentences that cite something, and the number of those that do not."""
    if len(markdown) > MAX_CHARACTERS:
        raise TooLarge(f"A Markdown document may have {MAX_CHARACTERS:,} characters.")
    blocks, defined = read_blocks(markdown)
    body, listed = split_references(blocks)
    known = {label: [Reference(url, url)] for label, url in defined.items()} | listed
    claims, uncited = [], 0
    for block in body:
        text, cited = _cite(block, known)
        line, counted = block.line, 0
        for start, end in split_prose(text, 0, len(text)):
            line, counted = line + text.count("\n", counted, start), start
            sentence = text[start:end]
            *pieces, rest = re.split(rf"((?: ?{LINK})+)", " ".join(sentence.split()).strip("| "))
            clauses = [
                (said, [each for _ in range(links.count(LINK)) for each in next(cited)])
                for said, links in zip(pieces[::2], pieces[1::2], strict=True)
            ]
            references = [each for _, own in clauses for each in own]
            words = " ".join(re.sub(rf" ?{LINK}", "", sentence).split()).strip("| ")
            if not references:
                uncited += not block.heading
            elif re.search(r"\w", words):
                claims.append(
                    Claim(line, words, tuple(dict.fromkeys(references)), (*clauses, (rest, [])))
                )
    return claims, uncited


def _cite(block: Block, known: dict[str, list[Reference]]) -> tuple[str, Iterator[list[Reference]]]:
    """The block's words with a LINK for each citation, and what each one refers to."""
    targets = iter(block.targets)
    cited: list[list[Reference]] = []

    def look_up(label: str) -> list[Reference]:
        return known.get(label) or [Reference(f"[{label}]")]

    def replace(match: re.Match[str]) -> str:
        words = match["words"] or ""
        if match["code"] is not None:
            return match["code"]
        if match["numbers"]:
            cited.append([each for n in _numbers(match["numbers"]) for each in look_up(n)])
        elif match["url"]:
            cited.append([Reference(match["url"], match["url"])])
        elif match["label"]:
            cited.append(look_up(match["label"]))
        else:
            target, anchor = next(targets), (match["anchor"] or "").replace(CODE, "")
            number = anchor.strip("[]^ ")
            if target.startswith("^") or (target.startswith("#") and number.isdigit()):
                cited.append(look_up(number or target))
            elif not target or target.lower().startswith(("#", "mailto:", "tel:")):
                return anchor
            else:
                cited.append([Reference(target, target)])
                words = "" if _is_label(anchor, match) else anchor
        return words + LINK

    text = _CITATION.sub(replace, block.text).replace(OPEN, "")
    text = _LEFTOVERS.sub(lambda match: LINK * match[0].count(LINK), text)
    # A marker that was wrapped to the next line belongs to the words before it.
    return re.sub(rf"\n((?:{LINK} ?)+)", r"\1\n", text), iter(cited)


def _is_label(anchor: str, link: re.Match[str]) -> bool:
    text, (start, end) = link.string, link.span()
    before = text[max(start - 12, 0) : start]
    return bool(
        (len(anchor) < 200 and _LABEL.fullmatch(anchor))
        or (
            _ASIDE.search(before)
            and text.startswith((")", "）", ",", ";"), end)
            and _open(text, start)
        )
        or (_AFTER_STOP.search(before) and _NO_MORE.match(text, end))
    )


def _open(text: str, at: int) -> bool:
    """Whether a bracket is open here."""
    return bool(re.search(r"[(（][^()（）]*\Z", text[max(at - 500, 0) : at]))


def _numbers(written: str) -> Iterator[str]:
    for first, last in re.findall(r"(\d+)(?: ?[–-] ?(\d+))?", written):
        low, high = sorted((int(first), int(last or first)))
        yield from map(str, range(low, high + 1)) if high - low < 50 else [f"{low}-{high}"]

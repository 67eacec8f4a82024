"""A model's Markdown as HTML that can do nothing: no links but our citations, and no images."""

import re
from collections.abc import Callable
from functools import cache

import nh3
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from studio.answers.checking import objections_to
from studio.answers.drafts import MARKER, tidied
from studio.answers.report import Report
from studio.log import entries as log

# Our own markup crosses the Markdown parser as a number between two private-use characters.
_SLOT = re.compile("\ue000(\\d+)\ue001")
_RESERVED = dict.fromkeys((0xE000, 0xE001), "\ufffd")
_BLOCK_SIGNS = re.compile(r"(?:[\s>|]|#+ |[-*+] |\d+[.)] )*")
_BLOCKS = "p h3 h4 ul ol li blockquote pre hr br table thead tbody tr th td"
_TAGS = {*_BLOCKS.split(), "strong", "em", "s", "code", "a", "mark"}
_ATTRIBUTES = {"a": {"href", "class", "title"}, "ol": {"start"}}


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    return parser.disable(["link", "image", "autolink", "reference"])


def _html(markdown: str, slots: list[str]) -> SafeString:
    # The page has its own first two levels of heading.
    html = re.sub(
        r"(</?h)([1-6])>",
        lambda tag: f"{tag[1]}{3 if tag[2] < '3' else 4}>",
        _parser().render(markdown),
    )
    html = _SLOT.sub(lambda slot: slots[int(slot[1])] if int(slot[1]) < len(slots) else "", html)
    cleaned = nh3.clean(html, _TAGS, attributes=_ATTRIBUTES, url_schemes=set(), link_rel=None)
    return mark_safe(cleaned)


def _without_slots(text: str) -> str:
    """Keeps every offset. The parser would decode a character reference to one of them too."""
    reference = re.compile(r"&(?=#(?:x0*e00[01]|0*5734[45]);)", re.IGNORECASE)
    return reference.sub("＆", text.translate(_RESERVED))


def unfinished(reply: str, report: Report) -> SafeString:
    """Its citations are left out: nothing has checked them yet."""
    return _html(MARKER.sub("", _without_slots(tidied(reply, report.state))), [])


def answer(report: Report) -> SafeString:
    """Each citation opens its quote, and each unsupported sentence is marked where it stands."""
    slots: list[str] = []

    def slot(html: str) -> str:
        slots.append(html)
        return f"\ue000{len(slots) - 1}\ue001"

    text, pieces, at = _without_slots(report.draft.text if report.draft else ""), [], 0
    for sentence in report.sentences:
        own = text[sentence.start : sentence.end]
        pieces += [text[at : sentence.start], _sentence(report, sentence, own, slot)]
        at = sentence.end
    return _html("".join([*pieces, text[at:]]), slots)


def _sentence(report: Report, sentence: log.Sentence, text: str, slot: Callable[[str], str]) -> str:
    def cited(marker: re.Match[str]) -> str:
        if marker[1] not in sentence.quotes:
            return ""
        reference = report.references[report.state.quotes[marker[1]].source]
        address = reverse("studio-source", args=[report.run_id, marker[1]])
        link = '<a class="citation" href="{}#quote" title="{}">{}</a>'
        # The space lets a closing ** before it still close.
        return "\N{NO-BREAK SPACE}" + slot(
            format_html(link, address, reference.source.title, reference.number)
        )

    text = MARKER.sub(cited, text)
    if not objections_to(sentence, report.state):
        return text
    start = signs.end() if (signs := _BLOCK_SIGNS.match(text)) else 0
    end = max(len(text.rstrip("| ")), start)
    flag = format_html(
        '</mark> <a class="flag" href="#objection-{}">{}</a>', sentence.start, _("unsupported")
    )
    return f"{text[:start]}{slot('<mark>')} {text[start:end]} {slot(flag)}{text[end:]}"

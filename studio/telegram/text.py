"""Builds messages as plain text with styled stretches, so that any cut leaves valid HTML."""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Self

from django.conf import settings

if TYPE_CHECKING:
    from markdown_it.token import Token

LIMIT = 4096  # in UTF-16 units
MAX_STYLES = 90  # Telegram drops a message's styles after the hundredth


class Message:
    def __init__(self) -> None:
        self.text = ""
        self._styles: list[tuple[int, int, str]] = []

    def add(self, text: str, tag: str = "") -> Self:
        if tag and text:
            self._styles.append((len(self.text), len(self.text) + len(text), tag))
        self.text += text
        return self

    def link(self, page: str) -> Self:
        known = page and settings.FORGE_PUBLIC_URL
        return self.add(f"\n{settings.FORGE_PUBLIC_URL}{page}") if known else self

    def markdown(self, source: str) -> Self:
        from markdown_it import MarkdownIt

        parser = MarkdownIt("commonmark", {"html": False}).disable(["link", "image", "reference"])
        heading = False
        for token in parser.parse(source):
            match token.type:
                case "inline":
                    self._inline(token.children or [], heading)
                case "fence" | "code_block":
                    self.add(token.content.rstrip("\n"), "pre").add("\n\n")
                case "list_item_open":
                    self.add(f"{token.info}. " if token.info else "• ")
                case "heading_open":
                    heading = True
                case "heading_close":
                    heading = False
                    self.add("\n")
                case "paragraph_close":
                    self.add("\n" if token.hidden else "\n\n")
                case "bullet_list_close" | "ordered_list_close" if token.level == 0:
                    self.add("" if self.text.endswith("\n\n") else "\n")
        return self

    def _inline(self, tokens: list["Token"], heading: bool) -> None:
        bold, italic = int(heading), 0
        for token in tokens:
            bold += token.nesting * (token.tag == "strong")
            italic += token.nesting * (token.tag == "em")
            tag = "code" if token.tag == "code" else "b" if bold else "i" if italic else ""
            self.add("\n" if token.tag == "br" else token.content, tag)

    def parts(self) -> list[str]:
        return [self._html(*cut) for cut in self._cuts() if self.text[slice(*cut)].strip()]

    def _cuts(self) -> Iterator[tuple[int, int]]:
        start = 0
        while start < len(self.text):
            units = self.text[start : start + LIMIT].encode("utf-16-le", "replace")[: 2 * LIMIT]
            end = start + len(units.decode("utf-16-le", "ignore"))
            for first, _, _ in self._within(start, end)[MAX_STYLES : MAX_STYLES + 1]:
                end = first
            if end < len(self.text):
                for gap in ("\n\n", "\n", "。", " "):
                    if (at := self.text.rfind(gap, (start + end) // 2, end)) >= 0:
                        end = at + len(gap)
                        break
            yield start, end
            start = end

    def _within(self, start: int, end: int) -> list[tuple[int, int, str]]:
        return [
            (max(a, start), min(b, end), t) for a, b, t in self._styles if a < end and b > start
        ]

    def _html(self, start: int, end: int) -> str:
        pieces = []
        for first, last, tag in self._within(start, end):
            styled = escape(self.text[first:last], quote=False)
            pieces += [escape(self.text[start:first], quote=False), f"<{tag}>{styled}</{tag}>"]
            start = last
        return "".join([*pieces, escape(self.text[start:end], quote=False)]).strip()

"""Notes are quotes that code has found, word for word, in a snapshot."""

import re

from studio.citations.quotes import find_quote
from studio.citations.sentences import split_prose
from studio.citations.spans import Span
from studio.citations.words import count_words
from studio.engine.step import Step
from studio.log import entries as log
from studio.log.state import RunState
from studio.prompts import fenced, tokens
from studio.threads import in_thread
from studio.tools.reader import one_line

MIN_QUOTE_WORDS = 3
MAX_QUOTE_CHARACTERS = 1000
SENTENCE_REACH = 300
# A line of a PDF that goes on in lower case is no new paragraph.
_PARAGRAPH = re.compile(r"\n(?![ \t]*[a-z(])")


async def note(step: Step, source: str, quote: str) -> str | None:
    """The quote's id, or None if it is refused. It is credited to the source that holds it."""
    if count_words(quote) < MIN_QUOTE_WORDS or len(quote) > MAX_QUOTE_CHARACTERS:
        reason = f"a quote has from {MIN_QUOTE_WORDS} words to {MAX_QUOTE_CHARACTERS} characters"
    else:
        reason = "it is not word for word in any source that was read"
        for name in sorted(step.state.sources, key=lambda name: name != source.strip().upper()):
            text = (await step.library.page(name)).text
            if span := await in_thread(find_quote, text, quote):
                return keep(step, name, text, whole_sentences(text, span))
    step.journal.write(log.QuoteRefused(**step.where, text=one_line(quote), reason=reason))
    return None


def whole_sentences(text: str, span: Span) -> Span:
    """A fragment could be cut out of its own denial: "It is a myth that …"."""
    low, high = max(0, span.start - SENTENCE_REACH), min(len(text), span.end + SENTENCE_REACH)
    low = max(
        (found.end() for found in _PARAGRAPH.finditer(text, low, span.start + 1)), default=low
    )
    high = found.start() if (found := _PARAGRAPH.search(text, span.end, high)) else high
    touched = [s for s in split_prose(text, low, high) if s.end > span.start and s.start < span.end]
    start, end = (
        min(span.start, *(s.start for s in touched)),
        max(span.end, *(s.end for s in touched)),
    )
    # Punctuation alone is not worth a change.
    return Span(
        start if re.search(r"\w", text[start : span.start]) else span.start,
        end if re.search(r"\w", text[span.end : end]) else span.end,
    )


def keep(step: Step, source: str, text: str, span: Span) -> str:
    start, end = span
    for known in step.state.quotes.values():
        if (known.source, known.start, known.end) == (source, start, end):
            return known.id
    # A fork may hold only some of its parent's quotes.
    name = f"Q{max((int(known[1:]) for known in step.state.quotes), default=0) + 1}"
    step.journal.write(
        log.QuoteNoted(
            **step.where, id=name, source=source, start=start, end=end, text=text[start:end]
        )
    )
    return name


def listed(state: RunState, quotes: list[log.QuoteNoted], budget: float) -> list[str]:
    """As many of the quotes as fit, each with its id and its source's title."""
    lines = []
    for quote in quotes:
        label = f"{quote.id} from {state.sources[quote.source].title[:60]}"
        line = fenced("quote", " ".join(quote.text.split()), label)
        if tokens(line) <= budget:
            budget -= tokens(line)
            lines.append(line)
    return lines


def board(state: RunState, but: str = "") -> list[str]:
    latest = {post.agent: post for post in state.board if post.agent != but}
    return [fenced("board", post.text, name) for name, post in latest.items()]

"""Turns pairs of figures into claims, each checked by reading it as a verdict would."""

import re
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from evidence import numbers
from evidence.claims import Claim, Read
from evidence.errors import BadInput
from evidence.fields import validate
from evidence.readers import Output
from missions.drafting import figures, naming, observations, patterns
from missions.drafting.figures import Figure
from missions.drafting.matching import Matcher, Pair
from missions.printed_numbers import Printed, find_numbers
from missions.quotes import PaperNumbers

MAX_CLAIMS = 200
MAX_UNMATCHED = 5


@dataclass(frozen=True)
class Suggestion:
    claim: Claim
    observed: Decimal  # in the trial, after scaling
    quote: str

    @property
    def agrees(self) -> bool:
        return self.claim.accepts(self.observed)


@dataclass(frozen=True)
class Unmatched:
    """A number of the trial that a person may know the paper's value for."""

    name: str
    read: Read
    observed: Decimal


@dataclass(frozen=True)
class Suggestions:
    claims: list[Suggestion]
    unmatched: list[Unmatched]
    notes: list[str]


def suggest(paper: PaperNumbers, outputs: list[Output], command: list[str]) -> Suggestions:
    by_name = {output.name: output for output in outputs}
    # A number that the command passes in is a setting, however it is echoed.
    settings = {found.value for found in find_numbers(" ".join(command))}
    observed = figures.numbered(
        [f for f in observations.observe(outputs) if f.value not in settings]
    )
    pairs = Matcher(figures.in_paper(paper), observed, " ".join(command)[:2000]).match()
    claims, notes = [], []
    if len(pairs) > MAX_CLAIMS:
        notes.append(
            f"{len(pairs):,} numbers were paired with the paper's. Only {MAX_CLAIMS} are drafted, "
            "those that differ before those that agree."
        )
        kept = set(sorted(pairs, key=lambda pair: pair.agrees)[:MAX_CLAIMS])
        pairs = [pair for pair in pairs if pair in kept]
    names = naming.names([pair.observed for pair in pairs])
    for pair, name in zip(pairs, names, strict=True):
        published, seen = pair.published, pair.observed
        if read := _read(by_name[seen.place], seen, published.value):
            claims.append(_suggestion(paper, pair, name, read))
        elif not pair.agrees:
            notes.append(
                f"No safe way was found to read {numbers.show(seen.value)} from {seen.place}, "
                f"which belongs with {numbers.show(published.value)} on page {published.page}."
            )
    whole = observations.last_whole_numbers(outputs[0]) if outputs and not observed else []
    last = [] if claims else (observed or whole)[-MAX_UNMATCHED:]
    unmatched = [
        Unmatched(name, read, seen.value)
        for seen, name in zip(last, naming.names(last), strict=True)
        if (read := _read(by_name[seen.place], seen, seen.value))
    ]
    return Suggestions(claims, unmatched, notes)


def _suggestion(paper: PaperNumbers, pair: Pair, name: str, read: Read) -> Suggestion:
    published = pair.published
    claim = Claim(
        name=name,
        read=read,
        # 1.5e3 has two digits, and 1500 would claim four.
        expected_value=str(published.value)
        if numbers.last_place(published.value) > 0
        else numbers.show(published.value),
        scale=str(pair.scale),
        unit="%" * published.percent,
        paper_page=published.page,
    )
    quote = paper.quote(published.page, Printed(published.value, *published.span))
    return Suggestion(claim, pair.value, quote.text)


def _read(output: Output, figure: Figure, expected: Decimal) -> Read | None:
    place = {"stream" if output.name in ("stdout", "stderr") else "file": output.name}
    answers = {abs(figure.value), abs(expected)}
    for way in [figure.read] if figure.read else patterns.reads(output.shown, *figure.span):
        if _gives_away(way, answers):
            continue
        marks: list[dict[str, Any]] = [{}, {"decimal_mark": "."}, {"decimal_mark": ","}]
        for mark in marks:
            with suppress(BadInput, numbers.Unreadable):
                read = validate(Read, place | way | mark)
                if output.number(read) == figure.value:
                    return read
    return None


def _gives_away(way: dict[str, Any], answers: set[Decimal]) -> bool:
    """A read that holds the answer can find nothing else. Broken characters cannot be saved."""
    row = way.get("row", {})
    literal = re.sub(r"\{\d+\}|\\", "", way.get("pattern", ""))
    texts = [literal, *row.values(), *row, way.get("column", ""), way.get("json_pointer", "")]
    held = {abs(found.value) for found in find_numbers(" ".join([literal, *row.values()]))}
    return bool(held & answers) or bool(re.search("[\0\ud800-\udfff]", "".join(texts)))

"""Ties each claim to the place where the paper prints its value."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from evidence import numbers
from evidence.claims import Claim, Quote
from evidence.errors import BadInput
from missions import papers
from missions.models import Paper
from missions.printed_numbers import Printed, find_decimal_commas, find_numbers

CONTEXT = 70


@dataclass(frozen=True)
class PaperNumbers:
    pages: list[str]
    by_value: dict[Decimal, list[tuple[int, Printed]]]  # with the page, counted from 1

    def quote(self, page: int, found: Printed) -> Quote:
        text = self.pages[page - 1]
        before = text[max(0, found.start - CONTEXT) : found.start]
        after = text[found.end : found.end + CONTEXT]
        words = (before + text[found.start : found.end] + after).split()
        # Half a word is untidy, and half a number is a misquotation.
        first = int(found.start > CONTEXT and len(before.split()) > 1)
        last = len(words) - int(len(after) == CONTEXT and len(after.split()) > 1)
        return Quote(page=page, text=" ".join(words[first:last]))


@lru_cache(maxsize=4)
def paper_numbers(paper: Paper) -> PaperNumbers:
    pages = papers.pages(paper)
    by_value = defaultdict(list)
    for page, text in enumerate(pages, 1):
        for found in (*find_numbers(text), *find_decimal_commas(text)):
            by_value[found.value].append((page, found))
    return PaperNumbers(pages, dict(by_value))


def find_quote(paper: Paper, claim: Claim) -> Quote | None:
    printed = paper_numbers(paper)
    equal = printed.by_value.get(claim.expected, [])
    # Under rounds_to the digits set the tolerance, so 81 is not the paper's 81.0.
    places = [
        (page, found)
        for page, found in equal
        if claim.comparator != "rounds_to"
        or numbers.last_place(found.value) == numbers.last_place(claim.expected)
    ]
    on_page = [place for place in places if claim.paper_page in (None, place[0])]
    if on_page:
        quotes = [printed.quote(*place) for place in on_page[:200]]
        return claim.paper_quote if claim.paper_quote in quotes else quotes[0]
    if claim.paper_page is None:
        return None
    if places:
        hint = (
            "It is on page " + ", ".join(map(str, sorted({page for page, _ in places})[:8])) + "."
        )
    elif equal:
        hint = f"Page {equal[0][0]} prints {numbers.show(equal[0][1].value)}: copy all its digits."
    else:
        hint = papers.warning(paper) or "It is on no other page either."
    raise BadInput(
        f"{claim.expected_value} is not on page {claim.paper_page} of the paper (the file's pages "
        f"count from 1). {hint}"
    )

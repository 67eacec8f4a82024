"""Ties each claim to the place where the paper prints its value."""

from collections import defaultdict
from decimal import Decimal
from functools import cache, cached_property, lru_cache

from evidence import numbers
from evidence.claims import Claim, Quote
from evidence.errors import BadInput
from missions import papers
from missions.models import Paper
from missions.printed_numbers import Printed, find_decimal_commas, find_numbers

CONTEXT = 70


class PaperNumbers:
    """A page is searched only when it is asked for. Pages count from 1."""

    def __init__(self, pages: list[str]) -> None:
        self.pages, self.on_page = pages, cache(self._search)

    def _search(self, page: int) -> list[Printed]:
        text = self.pages[page - 1] if 0 < page <= len(self.pages) else ""
        found = (*find_numbers(text), *find_decimal_commas(text))
        return sorted(found, key=lambda number: (number.start, -number.end))

    @cached_property
    def _by_value(self) -> dict[Decimal, list[tuple[int, Printed]]]:
        by_value = defaultdict(list)
        for page in range(1, len(self.pages) + 1):
            for found in self.on_page(page):
                by_value[found.value].append((page, found))
        return by_value

    def places(self, value: Decimal, page: int | None = None) -> list[tuple[int, Printed]]:
        if page is None:
            return self._by_value.get(value, [])
        return [(page, found) for found in self.on_page(page) if found.value == value]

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
    return PaperNumbers(papers.pages(paper))


def find_quote(paper: Paper, claim: Claim) -> Quote | None:
    printed, expected, quoted = paper_numbers(paper), claim.expected, claim.paper_quote

    def places(page: int | None) -> list[tuple[int, Printed]]:
        # Under rounds_to the digits set the tolerance, so 81 is not the paper's 81.0.
        return [
            place
            for place in printed.places(expected, page)
            if claim.comparator != "rounds_to"
            or numbers.last_place(place[1].value) == numbers.last_place(expected)
        ]

    if (
        quoted
        and claim.paper_page in (None, quoted.page)
        and any(printed.quote(*place) == quoted for place in places(quoted.page)[:200])
    ):
        return quoted
    if on_page := places(claim.paper_page):
        return printed.quote(*on_page[0])
    if claim.paper_page is None:
        return None
    if pages := sorted({page for page, _ in places(None)}):
        hint = f"It is on page {', '.join(map(str, pages[:8]))}."
    elif equal := printed.places(expected):
        hint = f"Page {equal[0][0]} prints {numbers.show(equal[0][1].value)}: copy all its digits."
    else:
        hint = papers.warning(paper) or "It is on no other page either."
    raise BadInput(
        f"{claim.expected_value} is not on page {claim.paper_page} of the paper (the file's pages "
        f"count from 1). {hint}"
    )

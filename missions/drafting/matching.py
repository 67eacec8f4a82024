"""Pairs the paper's figures with a trial's: those that agree beyond chance, then those that miss.

Evidence is counted in powers of ten: 3 means that chance would do as well once in 1,000 tries.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import count

from evidence import numbers
from missions.drafting import words
from missions.drafting.figures import Figure

ENOUGH = 1.0
NEAR = 0.1  # a near miss is within this share of the published value
NEIGHBOURS = 6
MAX_CANDIDATES = 30_000
_PER_VALUE = 12
_FEW_NAMES = 30
_SAME, _TO_PERCENT, _FROM_PERCENT = Decimal(1), Decimal(100), Decimal("0.01")
_OTHER_SPLITS = set(words.stems("validation training"))


@dataclass(frozen=True, eq=False)
class Pair:
    published: Figure
    observed: Figure
    scale: Decimal

    @property
    def value(self) -> Decimal:
        return numbers.EXACT.multiply(self.observed.value, self.scale)

    @property
    def agrees(self) -> bool:
        return abs(self.value - self.published.value) <= numbers.half_unit(self.published.value)

    @property
    def distance(self) -> float:
        """As a share of the published value, forgiving the last digit."""
        published = self.published.value
        gap = max(abs(self.value - published) - 2 * numbers.half_unit(published), Decimal(0))
        return float(gap / (abs(published) or 1))

    @property
    def is_count(self) -> bool:
        """A whole number is taken for a result only beside a fraction that is close to it."""
        if self.published.is_count and words.is_whole(self.observed.value):
            return True
        return (self.published.is_count or self.observed.is_count) and self.distance > NEAR

    @property
    def is_other_split(self) -> bool:
        return bool(_OTHER_SPLITS & set(self.observed.name[-2:]) - self.published.context)


def _scales(published: Figure) -> list[Decimal]:
    size = abs(published.value)
    if size <= 1 and not published.percent:
        return [_SAME, _FROM_PERCENT]
    return [_SAME, _TO_PERCENT] if size <= 100 else [_SAME]


class Matcher:
    def __init__(self, published: list[Figure], observed: list[Figure], command: str) -> None:
        self.published, self.observed = published, observed
        self.command = set(words.stems(command))
        self.by_size = sorted(observed, key=lambda figure: figure.value)
        self.sizes = [figure.value for figure in self.by_size]
        self.distinct = sorted(set(self.sizes))
        self.pairs: dict[Figure, Pair] = {}  # by the published figure
        self.taken: set[Figure] = set()
        self.by_value: dict[Decimal, list[Pair]] = defaultdict(list)

    def match(self) -> list[Pair]:
        self._grow(self._take(self._agreements()))
        self._grow(self._take(self._same_names()))
        return sorted(self.pairs.values(), key=lambda pair: pair.published.index)

    def _take(self, scored: list[tuple[float, Pair]]) -> list[Pair]:
        taken = []
        for _, pair in sorted(scored, key=lambda item: -item[0]):
            free = pair.published not in self.pairs and pair.observed not in self.taken
            if free and not pair.is_count and not self._is_repeated(pair):
                self.pairs[pair.published] = pair
                self.taken.add(pair.observed)
                self.by_value[pair.published.value].append(pair)
                taken.append(pair)
        return taken

    def _is_repeated(self, pair: Pair) -> bool:
        """The abstract repeats the table, and a saved file repeats the log."""
        return any(
            other.observed.place != pair.observed.place
            or other.published.page != pair.published.page
            for other in self.by_value[pair.published.value]
        )

    def _agreements(self) -> list[tuple[float, Pair]]:
        places = defaultdict(list)
        for figure in self.published:
            places[str(figure.value), figure.percent].append(figure)
        groups = [
            (self._rarity(same[0].value, scale), same, found, scale)
            for same in places.values()
            for scale in _scales(same[0])
            if (found := self._rounding_to(same[0].value, scale))
        ]
        worth: dict[Pair, float] = {}
        for rarity, same, found, scale in sorted(groups, key=lambda group: -group[0]):
            for published in same[: 2 * _PER_VALUE] if len(worth) < MAX_CANDIDATES else ():
                for observed in found:
                    if not (pair := Pair(published, observed, scale)).is_count:
                        worth[pair] = min(rarity, _digits(pair)) - _doubt(pair)
        cells = defaultdict(list)
        for pair in worth:
            cells[_cell(pair)].append(pair)
        tries = math.log10(len(places) or 1)
        tested = {figure.name[-1] for figure in self.observed if "test" in figure.name}
        scored = []
        for pair in (pair for pair, own in worth.items() if own > 0.5):
            support = _support(pair, cells, worth)
            # A paper's "accuracy" is the test's, even when the validation's happens to agree.
            if support or not (pair.is_other_split and pair.observed.name[-1] in tested):
                scored.append((worth[pair] + self._shared_words(pair) + support - tries, pair))
        return [(score, pair) for score, pair in scored if score >= ENOUGH]

    def _rounding_to(self, value: Decimal, scale: Decimal) -> list[Figure]:
        half = numbers.half_unit(value)
        low = bisect_left(self.sizes, (value - half) / scale)
        high = bisect_right(self.sizes, (value + half) / scale)
        return self.by_size[max(low, high - _PER_VALUE) : high]

    def _rarity(self, value: Decimal, scale: Decimal) -> float:
        """How unlikely it is that one of the trial's numbers of about this size rounds to it."""
        low, high = sorted((value / scale / 2, value / scale * 3 / 2))
        rivals = bisect_right(self.distinct, high) - bisect_left(self.distinct, low)
        steps = abs(value).scaleb(-numbers.last_place(value))
        return math.log10(max(float(steps), 1) / max(rivals, 1))

    def _shared_words(self, pair: Pair) -> float:
        context, own = pair.published.context, pair.observed.context
        same_last = (
            bool(pair.published.name) and pair.published.name[-1:] == pair.observed.name[-1:]
        )
        named = bool(context & self.command - own)
        return 0.6 * (min(len(context & own), 3) + same_last + named)

    def _grow(self, anchors: list[Pair]) -> None:
        """Outwards from each pair, through the rest of its table, whether that agrees or not."""
        while anchors:
            anchors = self._take([item for anchor in anchors for item in self._beside(anchor)])

    def _beside(self, anchor: Pair) -> Iterator[tuple[float, Pair]]:
        first, second = anchor.published.index, anchor.observed.index
        nearby = self.observed[max(0, second - 2 * NEIGHBOURS) : second + 2 * NEIGHBOURS + 1]
        free = [f for f in nearby if f not in self.taken and f.place == anchor.observed.place]
        for published in self.published[max(0, first - NEIGHBOURS) : first + NEIGHBOURS + 1]:
            if published not in self.pairs and published.page == anchor.published.page:
                for observed in free:
                    scales = {anchor.scale, _SAME} if published.percent else {anchor.scale}
                    pairs = (Pair(published, observed, scale) for scale in scales)
                    pair = min(pairs, key=lambda pair: pair.distance)
                    if fit := self._fit(pair, anchor):
                        yield fit - min(pair.distance, 1) * 10, pair

    def _fit(self, pair: Pair, anchor: Pair) -> float:
        published, observed = pair.published, pair.observed
        step = published.index - anchor.published.index
        observed_step = observed.index - anchor.observed.index
        same_row = published.row == anchor.published.row
        same_rows = same_row and observed.row == anchor.observed.row
        same_cell = (published.column, published.width) == (observed.column, observed.width)
        if _is_same_key_of_same_row(published, observed):
            return 23
        if step == observed_step and same_cell:
            row_name = words.stems(published.row_label)
            if same_rows or (row_name and row_name == words.stems(observed.row_label)):
                return 13 if pair.distance <= NEAR else 11
        if step == observed_step and self._is_enclosed(pair):
            return 11
        if pair.distance > NEAR or pair.is_other_split:
            return 0
        alike = observed.name[-1:] == anchor.observed.name[-1:]
        if step * observed_step > 0 and (same_rows or (same_row and alike)):
            return 12
        # Another row of the paper may be another method's, unless the names say otherwise.
        own_words = set(published.name) - set(anchor.published.name)
        named = 2 * len(own_words & observed.context) > len(own_words)
        return 12 if named or (step == observed_step and not own_words) else 0

    def _is_enclosed(self, pair: Pair) -> bool:
        def in_step(step: int) -> bool:
            at = pair.published.index + step
            other = self.pairs.get(self.published[at]) if 0 <= at < len(self.published) else None
            return other is not None and other.observed.index == pair.observed.index + step

        return all(any(in_step(side * n) for n in (1, 2, 3)) for side in (-1, 1))

    def _same_names(self) -> list[tuple[float, Pair]]:
        """Where nothing nearby agrees, only the words can say that two figures are one."""
        by_word = defaultdict(list)
        for figure in reversed(self.observed):
            if figure not in self.taken and figure.name:
                by_word[figure.name[-1:]].append(figure)
        scored: list[tuple[float, Pair]] = []
        budget = 4 * MAX_CANDIDATES
        # A README shows one line twice, with other settings the second time.
        answered = {f.wording for f in self.taken if any(f.wording)}
        is_brief = len(by_word) <= _FEW_NAMES  # else one shared word is chance
        settled = {figure.name[-1:] for figure in self.taken}
        named = [figure for figure in self.published if figure.name[-1:] in by_word]
        turns = _turns(named) | _turns(self.observed)
        context = cache(lambda figure: figure.context | self.command)
        mentions = Counter(figure.value for figure in named)
        for published in named:
            if published in self.pairs or budget < 0:
                continue
            name = published.name
            in_prose = (
                is_brief and name[-1:] not in settled and words.is_plain_prose(published.label)
            )
            for observed in by_word[name[-1:]][: 3 * _PER_VALUE]:
                budget -= 1
                known = len(set(name) & context(observed))
                if 2 * known <= len(set(name)) and not in_prose:
                    continue
                pairs = (Pair(published, observed, scale) for scale in _scales(published))
                pair = min(pairs, key=lambda pair: pair.distance)
                verbatim = len(name) > 1 and published.wording == observed.wording
                near = pair.distance <= NEAR and _digits(pair) > 1
                if verbatim or (near and published.wording not in answered):
                    # The value that the paper repeats is its result, even if another is closer.
                    score = known + min(mentions[published.value], 3) + min(_digits(pair), 3) / 2
                    score += verbatim * (1 + 4 * (turns[published] == turns[observed]))
                    scored.append((score - 3 * pair.is_other_split - min(pair.distance, 1), pair))
        return scored


def _is_same_key_of_same_row(published: Figure, observed: Figure) -> bool:
    """Dictionaries are printed in one order by one Python, and in another by the next."""
    row, key = words.stems(published.row_label)[:-1], words.stems(published.label)[-1:]
    return (
        len(row) > 1
        and bool(key)
        and (row, key) == (words.stems(observed.row_label)[:-1], words.stems(observed.label)[-1:])
        and published.row_numbers == observed.row_numbers
        and published.width == observed.width > 1
    )


def _turns(figures: list[Figure]) -> dict[Figure, int]:
    """For each, how many earlier figures are worded the same."""
    counters: dict[object, Iterator[int]] = defaultdict(count)
    return {figure: next(counters[figure.wording]) for figure in figures}


def _digits(pair: Pair) -> int:
    """Zeros that both end in are no evidence: 2.500 is a setting more often than a result."""
    published = pair.published.value
    digits = len(published.as_tuple().digits)
    return min(digits, len(published.normalize().as_tuple().digits) + (digits > 2))


def _doubt(pair: Pair) -> float:
    marked = pair.published.percent != pair.observed.percent
    return (0 if pair.scale == _SAME or marked else 0.5) + 1.5 * pair.is_other_split


def _cell(pair: Pair) -> tuple[int, int]:
    return pair.published.index // NEIGHBOURS, pair.observed.index // NEIGHBOURS


def _support(
    pair: Pair, cells: dict[tuple[int, int], list[Pair]], worth: dict[Pair, float]
) -> float:
    """Other values that agree close by, in the paper and in the output alike."""
    across, down = _cell(pair)
    others = {
        other.published.value: worth[other]
        for a in (across - 1, across, across + 1)
        for d in (down - 1, down, down + 1)
        for other in cells.get((a, d), [])[:_PER_VALUE]
        if other.scale == pair.scale
        and other.observed.value != pair.observed.value
        and other.published.value != pair.published.value
    }
    return min(4, sum(max(0, value - 0.7) for value in others.values()))

"""Lays a team out from left to right: a card for each agent and an arrow for each handoff."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

HEIGHT, DOWN, MARGIN = 88, 12, 8
ROOMY, COMPACT = (184, 48), (122, 26)  # the width of a card, and the gap after it
MOST_ROOMY_COLUMNS = 5
DETOUR = 30  # the room above and below the cards, for arrows that go around them


@dataclass
class Card:
    name: str
    role: str
    state: str = ""
    facts: Sequence[str] = ()  # two short lines
    doing: str = ""
    x: int = 0
    y: int = 0


@dataclass
class Arrow:
    source: str
    target: str
    back: bool = False
    taken: bool = True
    label: str = ""
    path: str = ""
    tip: str = ""
    x: int = 0
    y: int = 0


@dataclass(frozen=True)
class Canvas:
    cards: Sequence[Card]
    arrows: Sequence[Arrow]
    width: int
    height: int
    card_width: int
    card_height: int = HEIGHT

    @property
    def stages(self) -> list[list[Card]]:
        """The columns, which a phone shows one below another."""
        places = sorted({card.x for card in self.cards})
        return [[card for card in self.cards if card.x == x] for x in places]

    @property
    def loops(self) -> list[Arrow]:
        return [arrow for arrow in self.arrows if arrow.back]

    @property
    def compact(self) -> bool:
        return self.card_width == COMPACT[0]

    @property
    def long(self) -> bool:
        """Too wide to shrink to a page and still be read."""
        return self.width > 1500


def laid_out(cards: Sequence[Card], arrows: Sequence[Arrow]) -> Canvas:
    """Draws any graph, so that the designer can show one that cannot run."""
    column = _columns(cards, arrows)
    count = max(column.values(), default=0) + 1
    width, gap = ROOMY if count <= MOST_ROOMY_COLUMNS else COMPACT
    skipping = any(column[a.target] - column[a.source] > 1 for a in arrows)
    sizes, placed = Counter(column[card.name] for card in cards), Counter[int]()
    tallest, top = max(sizes.values(), default=1), MARGIN + DETOUR * skipping
    for card in cards:
        own = column[card.name]
        card.x = MARGIN + own * (width + gap)
        card.y = top + (tallest - sizes[own] + 2 * placed[own]) * (HEIGHT + DOWN) // 2
        placed[own] += 1
    bottom = top + tallest * (HEIGHT + DOWN) - DOWN
    named = {card.name: card for card in cards}
    lowest = bottom
    for arrow in arrows:
        source, target = named[arrow.source], named[arrow.target]
        if column[arrow.target] == column[arrow.source] + 1:
            _across(arrow, source, target, width)
            continue
        left, right = sorted((source.x, target.x))
        passed = [card.y for card in cards if left <= card.x <= right]
        level = min(passed) - DETOUR if target.x > source.x else max(passed) + HEIGHT + DETOUR
        _around(arrow, source, target, width, level)
        lowest = max(lowest, arrow.y)
    return Canvas(cards, arrows, 2 * MARGIN + count * (width + gap) - gap, lowest + MARGIN, width)


def _columns(cards: Sequence[Card], arrows: Sequence[Arrow]) -> dict[str, int]:
    column: dict[str, int] = {}

    def place(name: str) -> int:
        if name not in column:
            column[name] = -1  # what a circle finds when it comes round
            before = [arrow.source for arrow in arrows if arrow.target == name and not arrow.back]
            column[name] = max((place(source) + 1 for source in before), default=0)
        return column[name]

    for card in reversed(cards):
        place(card.name)
    return column


def _across(arrow: Arrow, source: Card, target: Card, width: int) -> None:
    start, end = source.x + width, target.x - 6
    leaves, lands, middle = source.y + HEIGHT // 2, target.y + HEIGHT // 2, (start + end) // 2
    arrow.path = f"M{start} {leaves}C{middle + 4} {leaves} {middle - 6} {lands} {end} {lands}"
    arrow.tip = f"M{target.x} {lands}l-8 -4v8z"


def _around(arrow: Arrow, source: Card, target: Card, width: int, level: int) -> None:
    """Forwards above the cards in between, and backwards below them."""
    side, turn = (0, 12) if target.x > source.x else (HEIGHT, -12)
    start, end = source.x + width // 2, target.x + width // 2 - 2 * turn
    arrow.path = (
        f"M{start} {source.y + side}V{level + turn}Q{start} {level} {start + turn} {level}"
        f"H{end - turn}Q{end} {level} {end} {level + turn}V{target.y + side - turn // 2}"
    )
    arrow.tip = f"M{end} {target.y + side}l-4 {-turn * 2 // 3}h8z"
    arrow.x, arrow.y = (start + end) // 2, level

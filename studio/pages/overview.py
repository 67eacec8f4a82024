"""The team at work, as drawings: the canvas, and a timeline with a lane for each agent."""

from dataclasses import dataclass

from django.utils.html import format_html_join
from django.utils.translation import gettext as _

from studio.pages import canvas
from studio.pages.screen import Screen, Span, Work, total_tokens
from studio.templatetags.studio import dollars

FINEST = 0.4  # per cent of the timeline; calls closer than this are drawn as one bar


@dataclass
class Bar:
    kind: str
    failed: bool
    start: float
    end: float


def drawn(screen: Screen) -> canvas.Canvas:
    team = screen.state.created.team
    cards = [_card(screen, agent.name, agent.role) for agent in team.agents]
    arrows = [
        canvas.Arrow(e.source, e.target, taken=bool(screen.handoffs[e.source, e.target]))
        for e in team.edges
    ]
    for loop in team.loops:
        times = screen.handoffs[loop.source, loop.target]
        label = _("sent back %(times)s of %(most)s") % {"times": times, "most": loop.times}
        arrows.append(canvas.Arrow(loop.source, loop.target, True, bool(times), label))
    return canvas.laid_out(cards, arrows)


def _card(screen: Screen, name: str, role: str) -> canvas.Card:
    work = screen.agents.get(name) or Work()
    card = canvas.Card(name, role, _standing(screen, name, work))
    forked, rounds = screen.state.forked, screen.state.proposing.rounds
    panel = rounds[-1].panel if rounds and role == "expert" else None
    if screen.simulated:
        card.facts = [_("Simulated"), _("Visits: %s") % work.visits]
    elif work.answered:
        tokens = _("%s tokens") % total_tokens([work])
        card.facts = [tokens, _("cost %s") % dollars(work.spending.cost_usd)]
    elif panel and name not in panel.experts:
        card.state, card.facts = "", [_("Not on the panel")]
    elif forked and f"{name}.1" in forked.reused:
        card.facts = [_("Reused, free")]
    if card.state == "RUNNING":
        card.doing = next((key[1] for key in work.open if key[0] == "tool"), work.model)
    return card


def _standing(screen: Screen, name: str, work: Work) -> str:
    if any(key[0] != "tool" for key in work.open):
        return "RUNNING"
    if work.lost:
        return "DEGRADED"
    if f"{name}.{work.visits}" in screen.state.steps:
        return "DONE"
    if not work.visits:
        return "CANCELLED" if screen.state.finished else "PENDING"
    # Its step was cut off, so it shares the run's fate.
    return screen.state.status


def lanes(screen: Screen) -> list[tuple[str, Work, str]]:
    order = {agent.name: at for at, agent in enumerate(screen.state.created.team.agents)}
    named = sorted(screen.agents.items(), key=lambda pair: order.get(pair[0], len(order)))
    return [
        (name, work, _bars(work.spans, screen.now or 1))
        for name, work in named
        if _did_something(screen, work)
    ]


def _did_something(screen: Screen, work: Work) -> bool:
    return screen.simulated or bool(work.open) or len(work.spans) > work.visits


def _bars(spans: list[Span], now: float) -> str:
    bars: list[Bar] = []
    latest: dict[tuple[str, bool], Bar] = {}
    scale = (100 - FINEST) / now
    for span in spans:
        start = span.start * scale
        end = max((now if span.end is None else span.end) * scale, start + FINEST)
        bar = latest.get((span.kind, span.failed))
        if bar and start <= bar.end:
            bar.end = max(bar.end, end)
        else:
            latest[span.kind, span.failed] = Bar(span.kind, span.failed, start, end)
            bars.append(latest[span.kind, span.failed])
    # A template loop over a thousand bars would take most of the page's time.
    return format_html_join(
        "",
        '<rect class="{}" x="{}%" width="{}%"/>',
        (
            (bar.kind + " failed" * bar.failed, round(bar.start, 2), round(bar.end - bar.start, 2))
            for bar in sorted(bars, key=lambda bar: (bar.kind != "step", bar.failed))
        ),
    )

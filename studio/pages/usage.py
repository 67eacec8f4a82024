"""What runs have really cost and taken."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from statistics import median
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, Max, OuterRef, Q, Sum, Window
from django.db.models.functions import RowNumber

from evidence.models import Event
from studio.log import entries as log
from studio.log.models import Tally
from studio.models import Run, Status

RUNS_A_TEAM = 20
_BOUNDS = (log.RunStarted.kind, log.RunWaiting.kind, log.RunFinished.kind)
_SUMS = ("calls", "ended", "worked", "priced", "counted", "tokens", "known_usd", "seconds")


def costs(run_ids: list[UUID]) -> dict[UUID, float | None]:
    """A call that started and has no price is unknown, whether or not it ended."""
    rows = Tally.objects.filter(run_id__in=run_ids).values_list("run_id")
    totals = rows.annotate(Sum("known_usd"), unpriced=Sum(F("calls") - F("priced")))
    return dict.fromkeys(run_ids, 0.0) | {
        run_id: None if unpriced else usd for run_id, usd, unpriced in totals
    }


def _seconds(run_ids: list[UUID]) -> dict[UUID, float]:
    """Without the time in a queue, or waiting for a person."""
    worked, since = defaultdict[UUID, float](float), dict[UUID, datetime]()
    bounds = Event.objects.filter(log_id__in=run_ids, kind__in=_BOUNDS).order_by("number")
    for run_id, kind, at in bounds.values_list("log_id", "kind", "at"):
        if kind == log.RunStarted.kind:
            since[run_id] = at
        elif run_id in since:
            worked[run_id] += (at - since.pop(run_id)).total_seconds()
    return worked


@dataclass
class Record:
    """A team's latest answered runs."""

    costs: list[float | None] = field(default_factory=list)
    times: list[float] = field(default_factory=list)

    @property
    def unpriced(self) -> int:
        return self.costs.count(None)

    @property
    def cost_usd(self) -> float | None:
        known = [cost for cost in self.costs if cost is not None]
        return median(known) if known else None

    @property
    def seconds(self) -> float:
        return median(self.times)


def records() -> dict[str, Record]:
    age = Window(RowNumber(), partition_by=F("level"), order_by=F("created_at").desc())
    # A fork reuses work for nothing, and would make its team look cheap.
    forked = Event.objects.filter(log_id=OuterRef("pk"), number=2, kind=log.RunForked.kind)
    answered = Run.objects.filter(~Exists(forked), status__in=(Status.SUCCEEDED, Status.DEGRADED))
    levels = dict(
        answered.annotate(age=age).filter(age__lte=RUNS_A_TEAM).values_list("id", "level")
    )
    cost, seconds, found = costs([*levels]), _seconds([*levels]), defaultdict[str, Record](Record)
    for run_id, level in levels.items():
        found[level].costs.append(cost[run_id])
        found[level].times.append(seconds[run_id])
    return dict(found)


def totals(since: datetime | None) -> list[dict[str, Any]]:
    """For each model and tool, over the runs created since then. The most called come first."""
    tallies = Tally.objects.filter(Q(run__created_at__gte=since) if since else Q())
    sums: list[Any] = [*(Sum(name) for name in _SUMS), Max("most_seconds")]
    rows: list[dict[str, Any]] = [
        {key.partition("__")[0]: value for key, value in row.items()}
        for row in tallies.values("provider", "name").annotate(*sums)
    ]
    for row in rows:
        row["unpriced"] = row["calls"] - row["priced"]
        row["mean_seconds"] = row["seconds"] / row["ended"] if row["ended"] else None
    return sorted(rows, key=lambda row: -row["calls"])

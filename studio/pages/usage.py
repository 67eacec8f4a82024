"""What runs have really cost and taken, from their logs."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from statistics import median
from typing import Any
from uuid import UUID

from django.db.models import (
    Avg,
    Count,
    Exists,
    F,
    FloatField,
    Max,
    OuterRef,
    Q,
    QuerySet,
    Sum,
    Window,
)
from django.db.models.fields.json import KT
from django.db.models.functions import Cast, RowNumber

from evidence.models import Event
from studio.log import entries as log
from studio.models import Run, Status

RUNS_A_TEAM = 20
_BOUNDS = ("run.started", "run.waiting", "run.finished")
_CALLS = (log.ModelStarted.kind, log.ModelFinished.kind)
_FINISHED = Q(kind=log.ModelFinished.kind)
_PRICED = _FINISHED & ~Q(data__cost_usd=None)
_WORKED = Q(data__error="")


def _number(name: str) -> Cast:
    return Cast(KT(f"data__{name}"), FloatField())


def _is_fork(run_id: str) -> Exists:
    return Exists(Event.objects.filter(log_id=OuterRef(run_id), number=2, kind=log.RunForked.kind))


def _spending() -> dict[str, Any]:
    """A call that started and has no price is unknown, whether or not it ended."""
    return {
        "calls": Count("pk", filter=Q(kind=log.ModelStarted.kind)),
        "priced": Count("pk", filter=_PRICED),
        "known_usd": Sum(_number("cost_usd"), filter=_PRICED, default=0.0),
    }


def costs(run_ids: list[UUID]) -> dict[UUID, float | None]:
    rows: Any = Event.objects.filter(log_id__in=run_ids, kind__in=_CALLS).values("log_id")
    return dict.fromkeys(run_ids, 0.0) | {
        row["log_id"]: row["known_usd"] if row["priced"] == row["calls"] else None
        for row in rows.annotate(**_spending())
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
    answered = Run.objects.filter(~_is_fork("pk"), status__in=(Status.SUCCEEDED, Status.DEGRADED))
    levels = dict(
        answered.annotate(age=age).filter(age__lte=RUNS_A_TEAM).values_list("id", "level")
    )
    cost, seconds, found = costs([*levels]), _seconds([*levels]), defaultdict[str, Record](Record)
    for run_id, level in levels.items():
        found[level].costs.append(cost[run_id])
        found[level].times.append(seconds[run_id])
    return dict(found)


def _reliability(ended: Q) -> dict[str, Any]:
    return {
        "ended": Count("pk", filter=ended),
        "worked": Count("pk", filter=ended & _WORKED),
        "mean_seconds": Avg(_number("seconds"), filter=ended),
        "most_seconds": Max(_number("seconds"), filter=ended),
    }


def _logged_by(runs: QuerySet[Run]) -> QuerySet[Event]:
    return Event.objects.filter(log_id__in=runs.values("id"))


def by_model(runs: QuerySet[Run]) -> list[dict[str, Any]]:
    calls = _logged_by(runs).filter(kind__in=_CALLS)
    counted = _FINISHED & ~Q(data__input_tokens=None) & ~Q(data__output_tokens=None)
    tokens = Sum(_number("input_tokens") + _number("output_tokens"), filter=counted)
    grouped: Any = calls.values(provider=KT("data__provider"), model=KT("data__model"))
    rows = grouped.annotate(**_spending(), **_reliability(_FINISHED), tokens=tokens)
    return [row | {"unpriced": row["calls"] - row["priced"]} for row in rows.order_by("-calls")]


def by_tool(runs: QuerySet[Run]) -> dict[str, dict[str, Any]]:
    ended = Q(kind=log.ToolFinished.kind)
    earlier = Event.objects.filter(log_id=OuterRef("log_id"), number__lt=OuterRef("number"))
    # What a fork holds before its start is a copy of its parent's work.
    grouped: Any = (
        _logged_by(runs)
        .filter(ended, Exists(earlier.filter(kind=log.RunStarted.kind)))
        .values(tool=KT("data__tool"))
    )
    return {row["tool"]: row for row in grouped.annotate(**_reliability(ended))}

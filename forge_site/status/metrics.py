"""The status in Prometheus's text format. What is unknown has no sample: it is never zero."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector


class _Status(Collector):
    def __init__(self, status: dict[str, Any]) -> None:
        self._status = status

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = self._status
        up = {name: check["ok"] for name, check in status["checks"].items()}
        yield _by("part", "up", "1 if this part is in order", up)
        yield _one("problems", "Failures and warnings", len(status["problems"]))
        yield _one("disk_free_bytes", "Free space in FORGE_HOME", status["disk_free_bytes"])
        if not up["database"]:
            return
        for figure, meaning in [("waiting", "Jobs"), ("running", "Jobs"), ("workers", "Workers")]:
            values = {name: queue[figure] for name, queue in status["queues"].items()}
            yield _by("queue", f"queue_{figure}", meaning, values)
        runs, spend, balance = status["runs"], status["spend"], status["balance"]
        yield _by("status", "runs_ended", "In the last 7 days", runs["ended"])
        yield _one("run_success_ratio", "In the last 7 days", runs["success_rate"])
        yield _by("verdict", "missions_ended", "In the last 7 days", status["missions"]["ended"])
        at_most = {period: spend[period]["at_most_usd"] for period in ("today", "week")}
        yield _by("period", "spend_usd", "Calls of unknown cost count at their most", at_most)
        yield _one("daily_cap_usd", "The cap on a UTC day's spend", spend["daily_cap_usd"])
        yield _one("daily_cap_reached", "1 if it stopped a call today", spend["cap_reached"])
        yield _by("source", "balance_usd", "Money left", {balance["source"]: balance["usd"]})
        yield _one("balance_low", "1 if under FORGE_LOW_BALANCE_USD", balance["low"])
        for state in ("overdue", "not_starting", "failing"):
            yield _one(f"schedules_{state}", "Schedules", len(status["schedules"][state]))
        yield _one("dead_letters", "Work that Forge gave up", status["dead_letters"]["count"])
        yield _one("deliveries_pending", "Messages to send", status["deliveries"]["pending"])
        yield _one("deliveries_failed", "Given up in the last day", status["deliveries"]["failed"])


def _one(name: str, meaning: str, value: float | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"forge_{name}", meaning, value=value)


def _by(label: str, name: str, meaning: str, values: dict[str, Any]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"forge_{name}", meaning, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family


def exposition(status: dict[str, Any]) -> bytes:
    return generate_latest(_Status(status))

"""Adds up a run's calls as they are logged, so that no list or statistic has to read the logs."""

from collections.abc import Iterable
from uuid import UUID

from studio.log import entries as log
from studio.log.models import Tally

_CALLS = (log.ModelStarted, log.ModelFinished, log.ToolFinished)
_TOTALS = [field.name for field in Tally._meta.fields if field.has_default()]


def count(run_id: UUID, entries: Iterable[object]) -> None:
    """Only for the holder of the run's lease, in the transaction that stores the entries."""
    if not (calls := [entry for entry in entries if isinstance(entry, _CALLS)]):
        return
    tallies = {(each.provider, each.name): each for each in Tally.objects.filter(run_id=run_id)}
    for call in calls:
        key = ("", call.tool) if isinstance(call, log.ToolFinished) else (call.provider, call.model)
        _add(tallies.setdefault(key, Tally(run_id=run_id, provider=key[0], name=key[1])), call)
    Tally.objects.bulk_create(
        tallies.values(), update_conflicts=True, unique_fields=["id"], update_fields=_TOTALS
    )


def _add(tally: Tally, call: log.ModelStarted | log.ModelFinished | log.ToolFinished) -> None:
    if isinstance(call, log.ModelStarted):
        tally.calls += 1
        return
    tally.ended += 1
    tally.worked += not call.error
    tally.seconds += call.seconds
    tally.most_seconds = max(tally.most_seconds, call.seconds)
    if isinstance(call, log.ToolFinished):
        return
    if call.cost_usd is not None:
        tally.priced += 1
        tally.known_usd += call.cost_usd
    if call.input_tokens is not None and call.output_tokens is not None:
        tally.counted += 1
        tally.tokens += call.input_tokens + call.output_tokens

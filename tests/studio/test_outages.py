import errno
import json
from functools import partial

import pytest
from django.db import OperationalError, transaction

from evidence import events, store
from evidence.errors import Outage
from studio.engine import worker
from studio.models import Run
from tests.studio.servers import planner, researcher
from tests.studio.world import GROWTH

FULL = OSError(errno.ENOSPC, "No space left on device")


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(worker, "OUTAGE_PAUSES_SECONDS", [0] * (worker.MAX_RESUMPTIONS + 2))


def fail(error):
    raise error


@pytest.mark.parametrize("committed", [False, True])
@pytest.mark.parametrize("kind", ["quote.noted", "run.finished"])
def test_a_commit_that_fails_or_is_not_confirmed_loses_and_doubles_nothing(
    world, monkeypatch, kind, committed
):
    append, faults = events.append, [OperationalError("the connection was lost")]

    def unsteady(run_id, entry):
        if entry.kind == kind and faults and committed:
            transaction.on_commit(partial(fail, faults.pop()))
        elif entry.kind == kind and faults:
            raise faults.pop()
        return append(run_id, entry)

    monkeypatch.setattr(events, "append", unsteady)
    assert (world.ask()["status"], faults) == ("SUCCEEDED", [])
    assert (len(world.logged("quote.noted")), len(world.logged("run.finished"))) == (2, 1)
    assert len(world.model.asked("planner")) == len(world.model.asked("writer")) == 1


@pytest.mark.parametrize("error", [FULL, Outage("The store does not answer.")])
def test_a_run_waits_for_its_store_and_that_counts_as_no_interruption(world, monkeypatch, error):
    put = store.put_bytes

    def out_at_first(data):
        starts = world.logged("run.started")
        return put(data) if len(starts) > worker.MAX_RESUMPTIONS + 1 else fail(error)

    monkeypatch.setattr(store, "put_bytes", out_at_first)
    run = world.ask()
    assert (run["status"], len(run["sources"]), len(world.model.calls)) == ("SUCCEEDED", 2, 3)
    assert world.logged("run.started")[-1]["outage"] == str(error)


def test_a_long_outage_leaves_the_run_to_be_resumed(world, monkeypatch):
    monkeypatch.setattr(store, "put_bytes", lambda data: fail(FULL))
    with pytest.raises(Outage, match=r"can be resumed.*No space"):
        world.ask()
    assert (Run.objects.get().status, world.logged("run.finished")) == ("RUNNING", [])


def test_no_character_from_a_model_or_a_page_keeps_the_log_from_being_stored(world):
    odd = "\0\ud800"
    page = world.web.serve("/odd", f"Kelp\0 is a brown alga, and {'it is long. ' * 30}".encode())
    found = [{"url": url, "title": odd} for url in (page, *world.pages)]
    world.web.serve("/search", {"results": found})
    calls = [{"tool": "ask", "input": "writer: Why\0?"}, {"tool": "\0", "input": "\0"}]
    world.model.script |= {
        "planner": [lambda call: json.dumps(planner(call)).replace("Part", "Pa\\u0000rt") + odd],
        "researcher": [lambda call: researcher(call) | {"summary": "So\0.", "calls": calls}],
        "writer": [f"{GROWTH}{odd} [Q1]."],
        "reviewer": [{"verdicts": [{"claim": 1, "reason": "\0", "supported": True}]}],
    }
    assert world.ask("verified", question=f"Kelp{odd}?")["status"] == "SUCCEEDED"
    stored = json.dumps([event.data for event in events.after(world.run.id)])
    assert "\\ud800" not in stored
    assert "\\u0000" not in stored.replace("\\\\u0000", "")

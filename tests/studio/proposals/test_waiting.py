import json
import os
import pty
import subprocess

import pytest

from evidence import events
from evidence.errors import BadInput, Conflict
from studio import runs
from studio.log.entries import KINDS
from studio.log.state import state_of
from studio.models import Run
from studio.proposals import forks, replies
from studio.tools.reader import Snapshot
from tests.studio.proposals.running import carry_on, propose
from tests.studio.proposals.stage import QUESTION
from tests.studio.servers import reviewer
from tests.studio.world import FORGE

pytestmark = pytest.mark.usefixtures("catalogues")


def roles(world):
    called, world.model.calls = sorted({call.role for call in world.model.calls}), []
    return called


def test_a_waiting_run_holds_nothing_and_takes_one_sound_reply(world, api):
    run = world.ask("proposal", QUESTION)
    row, address = Run.objects.get(), f"/api/research/{world.run.id}"
    assert (run["status"], row.status) == ("WAITING_INPUT",) * 2
    assert (row.lease_expires_at, runs.claim(row.id)) == (None, None)
    [grounded] = run["waiting"]["directions"]
    assert grounded["papers"][0]["title"] == "Dropout in small networks"
    assert "cures all" not in world.model.asked("director")[0].prompt
    for body in ({"direction": 2}, {"answers": ["a"] * 3}, {"answer": ["misspelt"]}):
        assert api.post(f"{address}/clarification", body).status_code == 422
    assert api.post(f"{address}/route", {"route": "1"}).status_code == 409
    assert api.post(f"{address}/clarification").status_code == 202
    assert api.post(f"{address}/clarification").status_code == 409
    assert carry_on(row.id)["waiting"]["wants"] == "route"
    state = state_of(row.id)
    assert (state.proposing.answered.skipped, state.resumptions) == (True, 0)
    assert len(world.model.asked("clarifier")) == 1

    assert api.post(f"{address}/route", {"route": "4"}).status_code == 422
    assert api.post(f"{address}/cancel").status_code == 202
    with pytest.raises(Conflict, match="CANCELLED"):
        replies.choose_route(row.id, "1", by="owner")


def test_a_run_that_died_inside_a_step_resumes_without_paying_again(world):
    whole = propose(world)
    for kind in ("literature.found", "proposal.written", "panel.routed", "panel.decided"):
        resumes_after(kind, world, whole)


def resumes_after(kind, world, whole):
    cut = events.after(world.run.id).get(kind=kind).number
    run = Run.objects.create(question=QUESTION, level="proposal")
    for event in events.after(world.run.id).filter(number__lte=cut):
        events.append(run.id, KINDS[event.kind].model_validate(event.data))
    resumed = carry_on(run.id)
    assert (resumed["status"], resumed["cost_usd"]) == ("SUCCEEDED", whole["cost_usd"])
    assert events.after(run.id).filter(kind=kind).count() == 1
    [only] = state_of(run.id).proposing.rounds
    assert (len(only.cards), only.decided.decision) == (5, "accept")


def test_an_exact_question_is_not_asked_about(world):
    world.model.always["clarifier"] = {"questions": []}
    assert world.ask("proposal", QUESTION)["waiting"]["wants"] == "route"


@pytest.mark.once
def test_the_terminal_replies_by_option_or_when_asked_in_a_new_process(world, catalogues):
    def ask(*arguments, stdin=subprocess.DEVNULL):
        command, env = [FORGE, "ask", *arguments], world.environment() | catalogues.environment
        return subprocess.run(command, env=env, stdin=stdin, capture_output=True, text=True)

    run_id = world.ask("proposal", QUESTION)["run_id"]
    answered = ask("--resume", run_id, "--answer", "Tiny ones", "--direction", "1", "--json")
    assert answered.returncode == 6, answered.stderr
    assert len(json.loads(answered.stdout)["waiting"]["routes"]) == 3
    assert f"--resume {run_id} --route N" in answered.stderr
    assert "Which networks? Tiny ones" in world.model.asked("librarian")[0].prompt

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"9\n3\nKeep it small\n")
    chosen = ask("--resume", run_id, stdin=terminal)
    os.close(keyboard)
    os.close(terminal)
    assert chosen.returncode == 0, chosen.stderr
    assert "Route 2: limit" in chosen.stderr
    assert "Dropout helps in the boldest case." in chosen.stdout
    assert "Keep it small" in world.model.asked("proposer")[0].prompt


def test_a_fork_redoes_one_step_and_what_follows_and_pays_for_nothing_else(world, catalogues):
    parent = propose(world)
    roles(world)
    catalogues.site.requests.clear()
    fork = carry_on(forks.fork(world.run.id, "route-2", "Think of speech.", ring=False).id)
    [redone] = world.model.asked("explorer")
    assert "Think of speech." in redone.system
    assert fork["cost_usd"] < parent["cost_usd"]
    assert roles(world) == ["chair", "expert", "explorer", "proposer", "router"]
    assert (fork["status"], dict(catalogues.site.requests)) == ("SUCCEEDED", {})
    assert fork["proposal"]["proposal_id"] != parent["proposal"]["proposal_id"]

    again = carry_on(forks.fork(fork["run_id"], "statistics.1", ring=False).id)
    assert len(world.model.asked("expert")) == 1
    assert (again["status"], roles(world)) == ("SUCCEEDED", ["chair", "expert"])


def test_a_fork_at_the_choice_asks_again_for_free(world):
    world.model.always["clarifier"] = {"questions": []}
    world.ask("proposal", QUESTION)
    replies.choose_route(world.run.id, "route-1", by="owner", ring=False)
    carry_on(world.run.id)
    fork = carry_on(forks.fork(world.run.id, "choice", ring=False).id)
    assert (fork["status"], fork["cost_usd"]) == ("WAITING_INPUT", 0)


def test_any_level_forks_inside_a_loop_too_and_keeps_its_files(world, api):
    world.model.script["reviewer"] = [lambda call: reviewer(call, rejecting="Farms")]
    world.ask("verified", files=[Snapshot("", "notes.txt", "Kelp is a brown alga.")])
    roles(world)
    asked = {"step": "writer.2", "instruction": "Be terse."}
    run_id = api.post(f"/api/research/{world.run.id}/fork", asked).json()["run_id"]
    fork = carry_on(run_id)
    assert fork["forked_from"]["reused"] == ["planner.1", "researcher.1", "writer.1", "reviewer.1"]
    assert "are not supported" in world.model.asked("writer")[0].prompt
    first = forks.fork(world.run.id, "planner", ring=False)
    assert [source.title for source in state_of(first.id).sources.values()] == ["notes.txt"]
    with pytest.raises(BadInput, match=r"planner\.1, researcher\.1"):
        forks.fork(world.run.id, "nobody")

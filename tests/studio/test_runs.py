import io
import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID, uuid4

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from evidence import events
from evidence.models import DeadLetter
from studio import runs, serializers
from studio.answers.report import Report
from studio.engine.worker import MAX_RESUMPTIONS, work
from studio.log import entries as log
from studio.models import Run
from studio.sweep import sweep
from studio.tasks import run_research
from studio.teams.levels import team_for
from studio.teams.models import StoredTeam
from studio.teams.stored import members_of_level
from studio.tools.reader import Snapshot
from tests.documents import pdf
from tests.studio.servers import researcher, writer
from tests.studio.test_teams import calling
from tests.studio.world import FORGE, GROWTH, QUESTION


class Stall:
    """A reply that never ends, and tells when it began and when the client hung up."""

    def __init__(self):
        self.reached, self.dropped = threading.Event(), threading.Event()

    def __call__(self, call):
        call.begin()
        self.reached.set()
        call.request.rfile.read(1)
        self.dropped.set()


@pytest.fixture
def queued(monkeypatch):
    messages = []

    def send(arguments, queue):
        assert queue == "studio"
        messages.extend(arguments)

    monkeypatch.setattr(run_research, "apply_async", send)
    return messages


def in_background(run_id):
    def task():
        try:
            run_research(str(run_id))
        finally:
            connection.close()

    return ThreadPoolExecutor(1).submit(task)


def forge_ask(world, *arguments):
    pipe = subprocess.PIPE
    command = [FORGE, "ask", "--json", *arguments]
    return subprocess.Popen(command, env=world.environment(), stdout=pipe, stderr=pipe, text=True)


def ask_here(*arguments):
    call_command("ask", *arguments, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


def test_a_killed_run_resumes_without_paying_again_for_finished_calls(world):
    world.model.script["researcher"] = [calling("search", "more"), stall := Stall()]
    with forge_ask(world, QUESTION) as process:
        assert stall.reached.wait(60)
        process.kill()
    world.run = Run.objects.get()
    run = json.loads(ask_here("--json", "--resume", str(world.run.id)))
    assert run["status"] == "SUCCEEDED"
    roles = [call.role for call in world.model.calls]
    assert roles == ["planner", "researcher", "researcher", "researcher", "writer", "reviewer"]
    assert {path: len(seen) for path, seen in world.web.requests.items()} == {
        "/search": 2,
        "/growth": 1,
        "/harvest": 1,
    }
    assert (len(world.logged("quote.noted")), len(world.logged("handoff"))) == (2, 3)
    assert run["cost_usd"] is None  # nobody knows what the interrupted call cost


@pytest.mark.once
def test_a_run_resumes_from_any_point_of_its_log(world):
    world.model.always["researcher"] = calling("search", "more")
    world.model.script["writer"] = [lambda call: writer(call).replace("60", "90")]
    whole = world.ask("verified")
    logged = list(events.after(world.run.id))
    paid = len(world.model.calls)
    for cut in range(2, len(logged), 3):
        run = Run.objects.create(question=QUESTION, level="verified")
        for event in logged[:cut]:
            events.append(run.id, log.KINDS[event.kind].model_validate(event.data))
        done = [event.data["agent"] for event in logged[:cut] if event.kind == "model.finished"]
        world.model.calls.clear()
        world.model.script["writer"] = (
            [] if "writer" in done else [lambda call: writer(call).replace("60", "90")]
        )
        work(runs.claim(run.id))
        resumed = Report(run.id).as_json()
        assert len(world.model.calls) == paid - len(done), cut
        assert (resumed["status"], resumed["warnings"]) == (whole["status"], whole["warnings"])
        assert {s["text"] for s in resumed["sentences"]} == {s["text"] for s in whole["sentences"]}


@pytest.mark.once
def test_ctrl_c_cancels(world):
    world.model.script["writer"] = [stall := Stall()]
    with forge_ask(world, QUESTION) as process:
        assert stall.reached.wait(60)
        process.send_signal(signal.SIGINT)
        out, progress = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["status"]) == (3, "CANCELLED")
    assert f"read {world.pages[0]}" in progress
    assert "Traceback" not in progress


def test_cancelling_hangs_up_on_the_model_and_ends_the_log(world, api):
    world.model.script["researcher"] = [stall := Stall()]
    run = runs.create(QUESTION, team_for("quick"))
    task = in_background(run.id)
    assert stall.reached.wait(60)
    assert api.post(f"/api/research/{run.id}/cancel").status_code == 202
    assert stall.dropped.wait(30)
    task.result(30)
    assert events.after(run.id).last().data["status"] == "CANCELLED"
    assert api.post(f"/api/research/{run.id}/cancel").status_code == 409
    assert not world.model.asked("writer")


def test_the_deadline_ends_a_run(world, settings):
    settings.FORGE_RUN_SECONDS = 0.5
    world.model.always["planner"] = Stall()
    run = world.ask()
    assert run["status"] == "FAILED"
    assert "deadline of 0.5 s" in run["warnings"][0]


def test_a_draft_under_review_is_no_answer_until_the_run_ends(world, api):
    world.model.script["reviewer"] = [stall := Stall()]
    run = runs.create(QUESTION, team_for("verified"))
    task = in_background(run.id)
    assert stall.reached.wait(60)
    assert api.get(f"/api/research/{run.id}").json()["answer"] is None
    runs.cancel(run.id)
    task.result(30)
    answer = api.get(f"/api/research/{run.id}").json()["answer"]
    assert all(words in answer for words in (GROWTH, "cancelled", "not fact-checked"))


def test_a_run_that_is_stopped_after_its_draft_is_degraded_and_keeps_it(world):
    world.model.always["reviewer"] = lambda call: call.refuse(404, "No such model")
    run = world.ask("verified")
    assert run["status"] == "DEGRADED"
    assert all(words in run["answer"] for words in (GROWTH, "No such model", "not fact-checked"))


def test_a_replaced_worker_pays_for_nothing_and_writes_nothing(world):
    run = runs.create(QUESTION, team_for("quick"))
    stale = runs.claim(run.id)
    Run.objects.update(lease_expires_at=timezone.now())
    assert runs.claim(run.id)
    work(stale)
    assert (events.after(run.id).count(), world.model.calls) == (1, [])


def test_the_sweep_queues_what_nobody_holds_and_a_doubled_message_is_harmless(world, queued):
    waiting, held, dead = (runs.create(QUESTION, team_for("quick")) for _ in range(3))
    runs.claim(held.id), runs.claim(dead.id)
    Run.objects.filter(pk=dead.pk).update(lease_expires_at=timezone.now())
    sweep()
    assert queued == [str(waiting.id), str(dead.id)]
    for message in queued * 2:
        run_research(message)
    assert len(world.model.asked("writer")) == 2


def test_a_run_that_keeps_killing_its_worker_is_given_up(world):
    run = runs.create(QUESTION, team_for("quick"))
    for _ in range(MAX_RESUMPTIONS):
        events.append(run.id, log.RunStarted(resumed=True))
    run_research(str(run.id))
    assert "given up" in Report(run.id).warnings[0]
    assert DeadLetter.objects.get().subject_id == str(run.id)


def test_interruptions_with_finished_work_between_them_do_not_add_up(world):
    world.ask()
    run = Run.objects.create(question=QUESTION, level="quick")
    for event in list(events.after(world.run.id))[:-1]:
        events.append(run.id, log.KINDS[event.kind].model_validate(event.data))
        for _ in range(MAX_RESUMPTIONS - 1) if event.kind == "step.finished" else ():
            events.append(run.id, log.RunStarted(resumed=True))
    run_research(str(run.id))
    assert Report(run.id).state.status == "SUCCEEDED"


def test_the_api_answers_at_once_and_then_serves_the_run_its_log_and_exports(world, api, queued):
    body, key = {"question": QUESTION}, {"Idempotency-Key": "one"}
    accepted = api.post("/api/research", body, headers=key)
    assert accepted.status_code == 202
    assert api.post("/api/research", body, headers=key).json() == accepted.json()
    [run_id] = queued
    address = f"/api/research/{accepted.json()['run_id']}"
    assert api.get(address).json()["status"] == "QUEUED"
    assert api.get(f"{address}/answer.md").status_code == 409

    task = in_background(UUID(run_id))
    run = api.get(f"{address}?wait=60").json()
    task.result(30)
    assert (run["status"], run["level"]) == ("SUCCEEDED", "verified")
    assert set(run) == set(serializers.RunReport().fields)
    assert serializers.RunReport(data=run).is_valid(raise_exception=True)
    assert api.get(f"{address}/answer.md").text.strip() == run["answer"]
    assert api.get(f"{address}/references.bib").text.count("@misc") == 2
    assert api.get("/api/research").json()["results"][0]["run_id"] == run_id

    trace = api.get(f"{address}/trace").json()["events"]
    assert [event["number"] for event in trace] == list(range(1, len(trace) + 1))
    calls = [event["data"] for event in trace if event["kind"] == "model.finished"]
    assert [(call["input_tokens"], call["output_tokens"]) for call in calls] == [(1000, 200)] * 4
    assert all(call["seconds"] > 0 for call in calls)
    assert sum(call["cost_usd"] for call in calls) == pytest.approx(run["cost_usd"])


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        ({}, 422, "question"),
        ({"question": " \n"}, 422, "question"),
        ({"question": "x" * 9000}, 413, "8,000"),
        ({"question": "Why?", "level": "best"}, 422, "quick, verified, deep"),
        ({"question": "Why?", "max_cost_usd": -1}, 422, "max_cost_usd"),
        ({"question": "Why?", "max_cost": 1}, 422, "max_cost"),
    ],
)
def test_a_bad_request_is_refused_by_name(world, api, body, status, named):
    refused = api.post("/api/research", body)
    assert (refused.status_code, Run.objects.count()) == (status, 0)
    assert named in refused.json()["detail"]


def test_the_api_needs_a_token_and_a_run_that_exists(api, client):
    assert client.post("/api/research").status_code == 401
    assert api.get(f"/api/research/{uuid4()}/trace").status_code == 404


def test_an_uploaded_pdf_is_a_source_beside_the_web(world, api, queued):
    file = SimpleUploadedFile("mine.pdf", pdf("Our kelp grew 12 centimetres a day."))
    api.post("/api/research", {"question": QUESTION, "files": [file]}, format="multipart")
    run_research(queued[0])
    forms = [source["form"] for source in Report(UUID(queued[0])).as_json()["sources"]]
    assert sorted(forms) == ["file", "page", "page"]


def test_no_query_is_written_by_a_model_that_has_seen_a_file(world):
    world.model.script["researcher"] = [calling("search", "our secret"), researcher]
    file = Snapshot("", "Secret plans", "Our secret kelp grew 12 centimetres a day.")
    assert len(world.ask("verified", files=[file])["sources"]) == 3
    assert [each.query["q"] for each in world.web.requests["/search"]] == ["kelp 0"]
    assert "ecret" not in world.model.asked("planner")[0].prompt


def test_an_export_overwrites_neither_an_input_nor_a_bibliography(world, tmp_path):
    (own := tmp_path / "refs.bib").write_text("@book{mine}")
    for options in ([f"--bibtex={own}"], [f"--file={own}", f"--markdown={own}"]):
        with pytest.raises(SystemExit) as stopped:
            ask_here(QUESTION, *options)
        assert (stopped.value.code, own.read_text(), world.model.calls) == (2, "@book{mine}", [])


def test_the_command_takes_a_saved_team(world):
    StoredTeam.objects.create(name="mine", members=members_of_level("quick"))
    assert json.loads(ask_here(QUESTION, "--level=Mine", "--json"))["level"] == "mine"


def test_the_command_reads_own_files_without_searching_and_exports(world, tmp_path):
    (paper := tmp_path / "mine.pdf").write_bytes(pdf("Our kelp grew 12 centimetres a day."))
    world.model.script["researcher"] = [calling("search", "our secret"), researcher]
    saved, references = tmp_path / "answer.md", tmp_path / "answer.bib"
    options = [f"--file={paper}", "--no-search", f"--markdown={saved}", f"--bibtex={references}"]
    printed = ask_here(*QUESTION.split(), *options)
    assert "Our kelp grew 12 centimetres a day [1]." in printed
    assert "[1] mine.pdf. (your file)" in printed
    assert saved.read_text() == printed
    assert "title = {{mine.pdf}}" in references.read_text()
    assert not world.web.requests
    ask_here(f"--resume={Run.objects.get().id}", f"--bibtex={references}")


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["Why?", "--file=missing.pdf"],
        ["Why?", "--bibtex=missing/a.bib"],
        [f"--resume={UUID(int=1)}"],
    ],
)
def test_bad_input_to_the_command_costs_nothing(world, arguments):
    with pytest.raises(SystemExit) as stopped:
        ask_here(*arguments)
    assert (stopped.value.code, Run.objects.count()) == (2, 0)


@pytest.mark.once
def test_only_what_is_used_is_imported(world):
    script = """if True:
        import sys, django
        from django.core.management import call_command
        django.setup()
        heavy = {"anthropic", "openai", "trafilatura", "ddgs", "pypdf", "celery"}
        heavy |= {"openai.types.batch", "anthropic.resources.beta"}
        if sys.argv[1] == "ask":
            call_command("ask", "Why?", stdout=sys.stderr)
        else:
            import studio.urls, studio.tasks, studio.sweep
        print(*sorted(heavy & set(sys.modules)))"""

    def loaded(mode, **more):
        environment = world.environment() | more | {"DJANGO_SETTINGS_MODULE": "forge_site.settings"}
        return subprocess.check_output(
            [sys.executable, "-c", script, mode], env=environment
        ).split()

    # Claude is called first, and the reviewer through the other SDK.
    both = {"ANTHROPIC_BASE_URL": world.model.url, "ANTHROPIC_API_KEY": "none"}
    both["FORGE_REVIEWER_MODEL"] = "openai:gpt-6-luna"
    assert loaded("ask", **both) == [b"anthropic", b"openai", b"trafilatura"]
    assert loaded("idle") == [b"celery"]

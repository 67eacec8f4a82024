"""From a repository and a paper to a draft spec."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evidence import store
from evidence.errors import BadInput
from evidence.fields import tree_path, validate
from evidence.git_objects import Snapshot
from evidence.spec import Repository
from missions import drafts, files, papers, quotes, sources, submission
from missions.drafting import checkouts, commands, writing
from missions.drafting.mending import Mender
from missions.drafting.request import Plan, Request, name_of
from missions.drafting.suggestions import Suggestion, Unmatched, suggest
from missions.drafting.trials import Trial, run_trial
from missions.environments import images
from missions.environments.request import Environment
from missions.models import Draft, Paper
from missions.pinning import naming
from missions.reach import Progress, Reach, is_url

MAX_TRIALS = 6
_MAX_NAMED = 5


@dataclass(frozen=True)
class Drafted:
    text: str
    document: dict[str, Any]  # all of the draft but its claims
    claims: list[Suggestion]
    notes: list[str]  # how the command and the environment were chosen
    warnings: list[str]
    failure: str | None  # why the last trial failed, and what to try
    unmatched: list[Unmatched]


def draft(request: Request, reach: Reach, progress: Progress, home: Path | None = None) -> Drafted:
    """`home` is the folder that the draft will lie in, and that its paths start from."""
    validate(Repository, {"url_or_path": request.repository, "commit_sha": "0" * 40}, "repository")
    submission.check_sandbox()
    with naming("repository"):
        source = sources.obtain(request.repository, request.ref, reach, progress).source
    with sources.snapshot(source) as snapshot:
        with naming("paper"):
            paper, paper_form = _paper(request, snapshot, reach, progress)
        plan, notes = _first_plan(request, snapshot, reach, progress)
        warnings = list(filter(None, [papers.warning(paper), _edits(request, snapshot, reach)]))
        mender = Mender(request, snapshot.files, source.committed_at.date())
    for line in (*notes, *warnings):
        progress(line)
    with naming("inputs"):
        inputs = [
            {"path": path, "source": at, "sha256": files.store_input(at, None, reach, progress)}
            for path, at in request.inputs.items()
        ]

    def document(plan: Plan, paper: dict[str, str], spell: Callable[[str], str]) -> dict[str, Any]:
        return {
            "schema_version": 2,
            "title": _title(request, plan),
            "paper": paper,
            "repository": {
                "url_or_path": spell(request.repository),
                "commit_sha": source.commit_sha,
            },
            "execution": plan.execution(request),
        } | ({"inputs": [i | {"source": spell(i["source"])} for i in inputs]} if inputs else {})

    def attempt(plan: Plan) -> Trial:
        return run_trial(document(plan, {"sha256": paper.sha256}, str), source, reach, progress)

    def from_home(location: str) -> str:
        """Relative where it can be: a bundle holds the spec, and a full path names its owner."""
        if sources.is_remote(location) or location.startswith("~"):
            return location
        path, start = reach.path(location), (home or reach.base).resolve()
        return (
            str(path) if os.path.commonpath([path, start]) == "/" else os.path.relpath(path, start)
        )

    plan, trial, mends = _until_it_runs(plan, attempt, mender, progress)
    if plan.environment.get("as_of") != "commit":
        notes = [note for note in notes if "day of the commit" not in note]
    found = suggest(quotes.paper_numbers(paper), trial.outputs, plan.run_argv)
    failure = trial.failure.advice if trial.failure else None
    if "path" in paper_form:
        paper_form = {"path": from_home(paper_form["path"])}
    final = document(plan, paper_form, from_home)
    warnings += found.notes
    headline = [f"THE TRIAL FAILED. {failure}"] if failure else []
    text = writing.draft_text(final, found, headline + warnings, notes + mends)
    if found.claims:
        run_argv = drafts.take_loose_forms(final).document["execution"]["run_argv"]
        claims = writing.drafted_claims(found)
        Draft.objects.create(paper=paper, source=source, run_argv=run_argv, claims=claims)
    return Drafted(text, final, found.claims, notes + mends, warnings, failure, found.unmatched)


def _until_it_runs(
    plan: Plan, attempt: Callable[[Plan], Trial], mender: Mender, progress: Progress
) -> tuple[Plan, Trial, list[str]]:
    """A change is kept only if the trial then gets further."""
    trial = attempt(plan)
    mends: list[str] = []
    latest, pending = plan, []
    for _ in range(MAX_TRIALS - 1):
        failure = trial.failure
        if not (failure and (mend := mender.mend(latest, failure))):
            break
        latest, why = mend
        progress(why)
        pending.append(why)
        again = attempt(latest)
        if again.seconds is None and trial.seconds is not None:
            progress(again.failure.advice if again.failure else "")
            break
        if again.failure != failure:
            plan, trial, mends, pending = latest, again, mends + pending, []
        elif not failure.kind.startswith("removed"):  # an earlier day may yet have the name
            break
    return plan, trial, mends + [f"Tried without success. {why}" for why in pending]


def _paper(
    request: Request, snapshot: Snapshot, reach: Reach, progress: Progress
) -> tuple[Paper, dict[str, str]]:
    """The paper, and the way a draft names it. A name that is not here may be the repository's."""
    location = request.paper
    if registered := Paper.objects.filter(artifact_id=location).first():
        return registered, {"sha256": registered.sha256}
    if is_url(location):
        validate(drafts.LoosePaper, {"url": location})
        return papers.add(location, reach, progress), {"url": location}
    inner = posixpath.normpath(location)
    if not reach.path(location).exists() and inner in snapshot.files.keys() - snapshot.lfs_files:
        paper = papers.register(store.put_bytes(snapshot.content(inner)), posixpath.basename(inner))
        return paper, {"sha256": paper.sha256}
    paper = papers.add(location, reach, progress)
    if reach.path(location).exists():
        return paper, {"path": location}
    return paper, {"arxiv": location.split(":")[-1].strip()}


def _first_plan(
    request: Request, snapshot: Snapshot, reach: Reach, progress: Progress
) -> tuple[Plan, list[str]]:
    try:
        folder = tree_path(request.working_directory or ".")
    except ValueError as error:
        raise BadInput(f"The working directory {error}.") from None
    if folder != "." and not any(path.startswith(f"{folder}/") for path in snapshot.files):
        raise BadInput(f"The commit has no folder {folder!r} to work in.")
    argv = request.command
    notes: list[str] = []
    if not argv:
        candidate, notes = commands.suggest(snapshot, folder)
        argv, folder = candidate.argv, candidate.working_directory
    if request.image:
        environment: dict[str, Any] = {"base": _base(request.image, reach, progress)}
    else:
        detected = checkouts.detect_in(snapshot, argv, folder)
        environment = detected.environment.model_dump(mode="json")
        notes += detected.notes
    if request.packages:
        environment["requirements"] = _merged(environment.get("requirements", []), request.packages)
    if request.python:
        environment["python"] = request.python
    if request.as_of:
        environment["as_of"] = None if request.as_of.lower() == "today" else request.as_of
    return Plan(argv, folder, request.setup, request.env, environment), notes


def _base(image: str, reach: Reach, progress: Progress) -> str:
    if image.startswith("sha256:") or not reach.path(image).is_file():
        return image
    return images.add(str(reach.file(image)), progress).digest


def _merged(detected: list[str], asked: list[str]) -> list[str]:
    asked = validate(Environment, {"requirements": asked}).requirements
    return list({name_of(text): text for text in detected + asked}.values())


def _edits(request: Request, snapshot: Snapshot, reach: Reach) -> str | None:
    if sources.is_remote(request.repository) or not reach.path(request.repository).is_dir():
        return None
    if not (edited := checkouts.uncommitted(reach.path(request.repository), snapshot)):
        return None
    more = f" and {len(edited) - _MAX_NAMED} more" * (len(edited) > _MAX_NAMED)
    return (
        f"Uncommitted edits will not run: {', '.join(edited[:_MAX_NAMED])}{more}. "
        f"Forge runs commit {snapshot.commit_sha[:12]}."
    )


def _title(request: Request, plan: Plan) -> str:
    location = request.repository
    name = posixpath.basename(location.rstrip("/")).removesuffix(".git").strip(".")
    script = next((word for word in plan.run_argv if posixpath.splitext(word)[1]), " ")
    return ", ".join(filter(None, [name, script * (" " not in script)]))[:200] or "Reproduction"

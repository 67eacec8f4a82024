"""A trial run: the sandbox of a real run, but no mission, no record and no verdict."""

import shlex
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from broker import protocol
from evidence import store
from evidence.errors import BadInput
from evidence.frozen import parse_spec
from evidence.readers import Output
from evidence.readers.patterns import as_shown
from evidence.record import Run
from evidence.run_checks import check_run
from missions import diagnosis, drafts, jobs, sandbox
from missions.diagnosis import Finding
from missions.environments.build import build_image
from missions.models import Source
from missions.reach import Progress, Reach

# In the order of preference: a number that stands in several is read from the first.
_RESULTS = [".ipynb", ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".txt", ".md", ".tex", ".log"]
_RESULTS += [".out", ".rout"]
_KEEP = protocol.Keep(suffixes=_RESULTS, max_files=100, max_bytes=32 << 20)
_PHASES = {"waiting": "Waiting for free CPU and memory", "setup": "Setting up"}
_SECONDS_BETWEEN_LINES = 2


@dataclass(frozen=True)
class Trial:
    failure: Finding | None
    outputs: list[Output] = field(default_factory=list)
    seconds: float | None = None  # None when no environment could be built


def run_trial(document: dict[str, Any], source: Source, reach: Reach, progress: Progress) -> Trial:
    """`document` is a draft that lacks only its claims."""
    placeholder = {"name": "trial", "read": {"stream": "stdout", "pattern": "(.)"}}
    document = document | {"claims": [placeholder | {"expected_value": "0"}]}
    loose = drafts.take_loose_forms(document)
    parse_spec(loose.document)
    try:
        if loose.environment:
            build_image(loose.environment, progress, source.committed_at)
    except BadInput as error:
        return Trial(Finding("environment", f"The environment could not be built. {error}"))
    spec = drafts.freeze(document, reach, progress).spec
    [command] = spec.commands
    job = jobs.job_for(f"trial-{uuid.uuid4().hex}", spec, command, source)
    job["keep"] = _KEEP
    progress(f"Trial run: {shlex.join(document['execution']['run_argv'])[:200]}")
    with sandbox.reporting_faults(), jobs.transient(job["key"]):
        run = jobs.run_job(job, None, _Reporter(progress))
    checks = check_run(spec, command, run, source.commit_sha, source.lfs_files)
    failure = None
    if failed := next((check for check in checks if not check.passed), None):
        finding = diagnosis.diagnose(run) or Finding("unknown", "")
        what = failed.detail.removesuffix(", so no number from this run counts. See its log.")
        advice = f"{what.rstrip('.')}. {finding.advice}".strip()
        failure = Finding(finding.kind, advice, finding.name)
    return Trial(failure, _outputs(run), sum(step.seconds for step in run.steps))


def _outputs(run: Run) -> list[Output]:
    if not run.run:
        return []
    stdout, stderr = (
        Output(name, store.read_bytes(log.sha256), log.cut)
        for name, log in (("stdout", run.run.stdout), ("stderr", run.run.stderr))
    )
    files = [Output(file.path, store.read_bytes(file.sha256)) for file in run.kept if file.sha256]
    return [stdout, *files, stderr]


class _Reporter:
    """Passes on the newest line of the log now and then, to show that the trial lives."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._phase = progress, ""
        self._due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def __call__(self, news: protocol.Progress) -> None:
        if news["phase"] != self._phase and news["phase"] in _PHASES:
            self._progress(_PHASES[news["phase"]])
        self._phase = news["phase"]
        line = as_shown(news.get("text", "")).strip().rpartition("\n")[2]
        if line and time.monotonic() > self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            self._progress(f"  │ {line[:200]}")

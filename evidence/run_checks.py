"""The checks that one run must pass before any number in it counts."""

import signal
from collections.abc import Iterator

from evidence.record import Recorded, Run, Step
from evidence.spec import Command, Spec


class Check(Recorded):
    name: str
    passed: bool
    detail: str
    failure_code: str | None = None


def check(name: str, passed: bool, holds: str, fails: str, code: str) -> Check:
    if passed:
        return Check(name=name, passed=True, detail=holds)
    return Check(name=name, passed=False, detail=fails, failure_code=code)


_LIMITS = {
    "timeout": ("TIMEOUT", "ran out of time", "execution.timeout_seconds"),
    "memory": ("OUT_OF_MEMORY", "ran out of memory", "execution.resources.memory_mb"),
    "processes": (
        "TOO_MANY_PROCESSES",
        "started too many processes",
        "execution.resources.processes",
    ),
    "disk": ("DISK_LIMIT", "filled its disk allowance", "execution.resources.disk_mb"),
}
_OUTPUT_PROBLEMS = {
    "missing": (
        "OUTPUT_MISSING",
        "is missing: the command did not write it. A committed copy, or one from setup_argv, is "
        "removed before the run; the path starts at the repository's root",
    ),
    "link": ("OUTPUT_IS_LINK", "is a symlink or hard link, or lies behind one. Write a plain file"),
    "not_a_file": (
        "OUTPUT_NOT_A_FILE",
        "is a FIFO, a folder or a device, not a regular file. Write a plain file",
    ),
    "input": ("OUTPUT_IS_INPUT", "is an input. Write the result elsewhere"),
    "over_budget": ("OUTPUT_TOO_LARGE", "is over budget. Raise budget.max_artifact_bytes"),
}


def check_run(
    spec: Spec, command: Command, run: Run, commit_sha: str, lfs_files: dict[str, str]
) -> Iterator[Check]:
    """In the order in which their failures explain one another."""
    yield check(
        "started",
        run.refused is None,
        "The sandbox accepted the job.",
        f"The job could not start: {(run.refused or '').rstrip('.')}.",
        "CANNOT_START",
    )
    inputs = spec.input_files(lfs_files)
    same_command = (
        (run.seed, run.setup_argv, run.run_argv, run.working_directory)
        == (command.seed, command.setup_argv, command.run_argv, spec.execution.working_directory)
    ) and command.env.items() <= run.env.items()
    for name, same in (
        ("commit", run.commit_sha == commit_sha),
        ("image", run.image_digest == spec.execution.image_digest),
        ("inputs", {item.path: item.sha256 for item in run.inputs} == inputs),
        ("command", same_command),
    ):
        yield check(
            f"{name}_pinned",
            same,
            f"The run used the pinned {name}.",
            f"The run did not use the pinned {name}. Run the mission again.",
            "PINS_DIFFER",
        )
    yield check(
        "offline",
        bool(run.sandbox.enforced.get("network")),
        f"The {run.sandbox.backend} sandbox had no network.",
        "The sandbox does not attest that the run was offline. Run the mission again.",
        "PINS_DIFFER",
    )
    code, what, field = _LIMITS.get(run.stop or "", ("FORGE_FAULT", "was interrupted", ""))
    yield check(
        "within_limits",
        run.stop is None,
        "No limit on time, memory, processes or disk was hit.",
        f"The run {what}. " + (f"Raise {field}." if field else "Run the mission again."),
        code,
    )
    if command.setup_argv:
        yield _exit_check("setup_succeeded", "setup_argv", run.setup, "SETUP_FAILED")
    yield _exit_check("exited_cleanly", "The command", run.run, "RUN_FAILED")
    collected = {file.path: file for file in run.outputs}
    for path in spec.outputs:
        file = collected.get(path)
        code, what = _OUTPUT_PROBLEMS[(file and file.problem) or "missing"]
        written = bool(file and file.sha256 and not file.problem)
        yield check(
            f"output:{path}", written, f"The command wrote {path}.", f"{path} {what}.", code
        )


def _exit_check(name: str, subject: str, step: Step | None, code: str) -> Check:
    if step is None or step.exit_code is None:
        ending = "did not finish"
    elif step.exit_code - 128 in set(signal.Signals):
        ending = (
            f"exited with status {step.exit_code} ({signal.Signals(step.exit_code - 128).name})"
        )
    else:
        ending = f"exited with status {step.exit_code}"
    return check(
        name,
        step is not None and step.clean,
        f"{subject} exited with status 0.",
        f"{subject} {ending}, so no number from this run counts. See its log.",
        code,
    )

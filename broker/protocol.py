"""What crosses the broker's socket. All of it is plain JSON; a blob is named by its SHA-256."""

from typing import Literal, NotRequired, TypedDict

WORKSPACE = "/workspace"

# Why the broker ended a step. "lost" means that the broker itself died while the step ran.
Stop = Literal["timeout", "memory", "processes", "disk", "cancelled", "lost"]
OutputProblem = Literal["missing", "link", "not_a_file", "input", "over_budget"]


class Limits(TypedDict):
    timeout_seconds: float  # setup and run together
    cpus: float
    memory_mb: int
    disk_mb: int  # all that the job adds to the workspace, HOME and /tmp
    processes: int
    gpus: int
    log_bytes: int  # kept for each stream
    output_bytes: int  # all declared outputs together


class Source(TypedDict):
    """A Git pack with the commit, all that its tree holds, and the same for each submodule."""

    pack_sha256: str
    commit_sha: str


class Input(TypedDict):
    path: str  # from the workspace's root; read-only; covers a tracked file of that name
    sha256: str


class Keep(TypedDict):
    """Files that `run_argv` wrote, to bring back beside the outputs as far as they fit."""

    suffixes: list[str]  # lower case; earlier ones are preferred
    max_files: int
    max_bytes: int


class Job(TypedDict):
    key: str  # starting the same key again joins the first job; [A-Za-z0-9._-], up to 128
    image_digest: str  # "sha256:" and the hash of the config blob; layers are its diff_ids
    source: Source | None  # None gives an empty workspace
    inputs: list[Input]
    setup_argv: list[str]
    run_argv: list[str]
    working_directory: str
    env: dict[str, str]  # over the image's ENV
    outputs: list[str]  # from the workspace's root; removed after setup, collected after the run
    # After setup, empty the cell outputs of every notebook in the workspace. A declared output
    # that is a notebook is then emptied instead of removed, so that it can be run in place.
    blank_notebooks: bool
    keep: Keep | None
    limits: Limits


class Cut(TypedDict):
    """The kept log is the stream's first `head_bytes`, a marker line, its last `tail_bytes`."""

    head_bytes: int
    tail_bytes: int


class Log(TypedDict):
    sha256: str  # of the kept log
    written_bytes: int  # all that the program wrote
    cut: Cut | None


class Step(TypedDict):
    exit_code: int | None  # 128 + N after signal N, 127 or 126 for a bad command; None if stopped
    stopped_by: Stop | None  # set when a limit was hit, whatever the program did afterwards
    seconds: float
    stdout: Log
    stderr: Log


class File(TypedDict):
    path: str
    sha256: str | None
    size: int | None
    problem: OutputProblem | None  # exactly one of this and sha256 is set


class Sandbox(TypedDict):
    """What was enforced, and how. It goes into bundles, so it holds no host path or name."""

    backend: Literal["docker", "bubblewrap"]
    version: str
    enforced: dict[str, str]  # property or limit -> the mechanism, e.g. "memory": "cgroup"
    platform: str  # the image's, e.g. "linux/amd64"
    emulated: bool
    cpu_model: str | None
    cpu_threads: int


class Result(TypedDict):
    """`commit_sha`, `image_digest`, `inputs` and `limits` say what the broker really used."""

    commit_sha: str | None
    image_digest: str
    inputs: list[Input]
    limits: Limits
    setup: Step | None  # None when there is no setup_argv, or it never started
    run: Step | None  # None when setup failed, or it never started
    # Set when the job ended outside a step: cancelled while it waited, or its broker died.
    stopped_by: Stop | None
    # Set when the job cannot run as written (no such working directory, an unsafe tree).
    refused: str | None
    outputs: list[File]  # one for each declared output, if `run` is set
    kept: list[File]
    changed_files: list[str]  # tracked files that differ from the commit or are gone; sorted
    sandbox: Sandbox


class Progress(TypedDict):
    phase: Literal["waiting", "preparing", "setup", "run", "collecting"]
    # New log text, a few times a second at most; of a flood, only the newest few KB.
    stream: NotRequired[Literal["stdout", "stderr"]]
    text: NotRequired[str]


class RunningJob(TypedDict):
    key: str
    phase: str  # as in Progress, or "finished" until it is acknowledged
    image_digest: str
    seconds: float
    failed: bool  # it ended in a fault of ours, and has no result
    attended: bool  # whether a client is inside `Broker.attending` for it


class Status(TypedDict):
    backend: Literal["docker", "bubblewrap"]
    version: str
    platform: str
    cpus: int
    memory_mb: int
    gpus: bool
    disk_full: bool
    images: list[str]
    jobs: list[RunningJob]


class Trimmed(TypedDict):
    freed_bytes: int
    kept_bytes: int  # over the size asked for only if jobs are using that much

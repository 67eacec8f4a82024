"""One job from its blobs to its result: prepare, set up, clear the outputs, run, collect."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from broker import machine, notebooks, trees
from broker.backends.base import Backend, Launch
from broker.blobs import fresh_name
from broker.cache import Cache
from broker.collection import Collection
from broker.disk import DiskBudget
from broker.errors import Refused
from broker.logs import Capture
from broker.outputs import Outputs, printable
from broker.protocol import Job, Result, Sandbox, Step
from broker.records import Record, Streams
from broker.supervisor import Supervisor
from broker.workspace import Workspace, delete


def bare_result(job: Job, backend: Backend, cache: Cache) -> Result:
    platform = "unknown"
    with suppress(Refused, FileNotFoundError):
        platform = cache.image(job["image_digest"]).platform
    return Result(
        commit_sha=job["source"]["commit_sha"] if job["source"] else None,
        image_digest=job["image_digest"],
        inputs=job["inputs"],
        limits={**job["limits"], "cpus": min(job["limits"]["cpus"], backend.cpus)},
        setup=None,
        run=None,
        stopped_by=None,
        refused=None,
        outputs=[],
        kept=[],
        changed_files=[],
        sandbox=Sandbox(
            backend=backend.name,
            version=backend.version,
            enforced=backend.enforced,
            platform=platform,
            emulated=platform not in ("unknown", backend.platform),
            cpu_model=machine.cpu_model(),
            cpu_threads=backend.cpus,
        ),
    )


class Run:
    def __init__(
        self, job: Job, record: Record, backend: Backend, cache: Cache, afterwards: ExitStack
    ) -> None:
        self._job, self._record, self._backend, self._cache = job, record, backend, cache
        self._afterwards = afterwards
        self._result = record.bare.copy()
        self._limits = record.bare["limits"]
        self._seconds_left = self._limits["timeout_seconds"]

    def execute(self, folder: Path) -> Result:
        try:
            if self._record.enter("preparing"):
                self._prepare(folder)
                self._run_steps()
        except Refused as refusal:
            self._result["refused"] = printable(str(refusal))
        steps = (self._result["setup"], self._result["run"])
        # A broker that shuts down while it collects has lost nothing.
        collected = self._result["run"] and self._record.stopped_by == "lost"
        if not (collected or any(step and step["stopped_by"] for step in steps)):
            self._result["stopped_by"] = self._record.stopped_by
        return self._result

    def _prepare(self, folder: Path) -> None:
        job, cache = self._job, self._cache
        self._image = cache.image(job["image_digest"])
        inputs = {
            "/".join(trees.parts(item["path"], "input")): cache.inputs.path(item["sha256"])
            for item in job["inputs"]
        }
        if len(inputs) < len(job["inputs"]):
            raise Refused("Two inputs have the same path.")
        cache.install(self._image, self._backend)
        checkout = cache.checkout(job["source"]) if job["source"] else None
        self._workspace = Workspace(folder, checkout, inputs, self._backend.sees_mount)
        self._disk = DiskBudget(self._workspace, self._limits["disk_mb"])

    def _run_steps(self) -> None:
        job, result, workspace = self._job, self._result, self._workspace
        outputs = Outputs(job["outputs"], workspace, self._record.files)
        if job["setup_argv"]:
            result["setup"] = setup = self._step("setup", job["setup_argv"])
            if not setup or setup["exit_code"] != 0:
                return
        outputs.clear(spare=notebooks.blank_all(workspace) if job["blank_notebooks"] else set())
        before = workspace.stamps() if job["keep"] and job["setup_argv"] else None
        result["run"] = self._step("run", job["run_argv"])
        if not result["run"]:
            return
        collection = Collection(result, workspace, outputs, job["keep"], before)
        collection.save(self._record)
        self._record.enter("collecting")
        collection.finish()

    def _step(self, phase: Literal["setup", "run"], argv: list[str]) -> Step | None:
        record = self._record
        launch = self._launch(argv)
        stdout, stderr = (
            Capture(record.folder / fresh_name(), self._limits["log_bytes"], record.changed)
            for _ in range(2)
        )
        streams: Streams = {"stdout": stdout, "stderr": stderr}
        supervisor = Supervisor()
        record.on_stop(supervisor.stop)
        if not record.enter(phase, streams):
            return None
        box = self._backend.box(launch)
        self._afterwards.callback(box.remove)
        exit_code, seconds = supervisor.run(box, stdout, stderr, self._disk, self._seconds_left)
        self._seconds_left -= seconds
        if self._disk.host_was_full:  # It was stopped, and may have left no room for its logs.
            delete(self._workspace.folder)
        return Step(
            exit_code=None if supervisor.stopped_by else exit_code,
            stopped_by=supervisor.stopped_by,
            seconds=seconds,
            stdout=stdout.finish(record.files),
            stderr=stderr.finish(record.files),
        )

    def _launch(self, argv: list[str]) -> Launch:
        mounts = self._workspace.mounts()
        directory = self._workspace.working_directory(self._job["working_directory"])
        env = self._image.env(directory, self._job["env"])
        if not argv or not argv[0]:
            raise Refused("The command is empty.")
        if any("\0" in text for text in (*argv, *env, *env.values())):
            raise Refused("The command or its environment holds a NUL character.")
        if any(not name or "=" in name for name in env):
            raise Refused("An environment variable's name is empty or holds '='.")
        return Launch(
            self._workspace.folder.name, self._image, argv, env, directory, mounts, self._limits
        )

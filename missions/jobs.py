"""Turns a spec's command into a broker's job, and the job's result into stored evidence."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from broker.client import BrokerError
from broker.protocol import Job, Keep, Progress
from evidence import store
from evidence.blobs import DamagedBlob
from evidence.fields import tree_path
from evidence.record import Run
from evidence.spec import Command, Spec
from missions import sandbox
from missions.models import Source

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_FIGURES_AND_TABLES = [".png", ".jpg", ".jpeg", ".svg", ".pdf", ".csv", ".tsv", ".md", ".tex"]


def job_for(key: str, spec: Spec, command: Command, source: Source) -> Job:
    execution, resources = spec.execution, spec.execution.resources
    notebooks = any(text.lower().endswith(".ipynb") for text in (*command.run_argv, *spec.outputs))
    # Thread counts change the order of sums, and so the last digits.
    env = dict.fromkeys(_THREAD_COUNTS, str(max(1, int(resources.cpus))))
    env |= {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
    env |= {} if notebooks else {"MPLBACKEND": "Agg"}
    inputs = spec.input_files(source.lfs_files)
    return Job(
        key=key,
        image_digest=execution.image_digest,
        source={"pack_sha256": source.pack_sha256, "commit_sha": source.commit_sha},
        inputs=[{"path": path, "sha256": sha256} for path, sha256 in inputs.items()],
        setup_argv=command.setup_argv,
        run_argv=command.run_argv,
        working_directory=execution.working_directory,
        env=env | command.env,
        outputs=spec.outputs,
        blank_notebooks=notebooks,
        keep=Keep(
            suffixes=_FIGURES_AND_TABLES,
            max_files=20,
            max_bytes=min(8 << 20, spec.budget.max_artifact_bytes),
        ),
        limits={
            "timeout_seconds": execution.timeout_seconds,
            "cpus": resources.cpus,
            "memory_mb": resources.memory_mb,
            "disk_mb": resources.disk_mb,
            "processes": resources.processes,
            "gpus": resources.gpus,
            "log_bytes": spec.budget.max_log_bytes,
            "output_bytes": spec.budget.max_artifact_bytes,
        },
    )


def run_job(job: Job, seed: str | None, report: Callable[[Progress], object]) -> Run:
    """Starts the job, or joins it if it has been started before. Touches no database row."""
    broker, key = sandbox.broker(), job["key"]
    broker.start(job, store.open_blob)
    for progress in broker.watch(key):
        report(progress)
    result = broker.result(key)
    run = Run.model_validate(
        {
            **job,
            **result,
            "seed": seed,
            "kept": [file for file in result["kept"] if _fits_in_a_bundle(file["path"])],
        }
    )
    for sha256 in set(run.files.values()):
        if store.put_chunks(broker.read(key, sha256)).sha256 != sha256:
            raise DamagedBlob(sha256, "came from the broker with other bytes")
    return run


@contextmanager
def transient(key: str) -> Iterator[None]:
    """For a job that no ledger row names: it ends with the block, or with this process."""
    broker = sandbox.broker()
    with broker.attending(key):
        try:
            yield
        finally:
            with suppress(BrokerError):  # Once it is unattended, the sweep ends it.
                broker.acknowledge(key)


def _fits_in_a_bundle(path: str) -> bool:
    with suppress(ValueError):
        return tree_path(path) == path
    return False

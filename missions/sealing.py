"""Judges a mission's evidence, seals its bundle, and only then publishes the verdict."""

import tempfile
from datetime import datetime
from importlib.metadata import version
from itertools import takewhile

from django.conf import settings
from django.db import transaction

from evidence import gate, record, store
from evidence.bundle import container
from evidence.bundle.contents import Contents
from evidence.leases import Lease
from evidence.record import Halt, Record, Run
from missions import bundles, cautions, diagnosis, ledger, lifecycle
from missions.models import Attempt, Mission, Operation, Status, Task, WorkStatus

FORGE_VERSION = version("research-forge")


def conclude(attempt: Attempt, lease: Lease, halt: Halt | None) -> None:
    task, mission = attempt.task, attempt.task.mission
    with transaction.atomic():
        lifecycle.hold(attempt, lease)
        # Its time is the bundle's, so sealing again after a crash gives the same bytes.
        seal, _ = Operation.objects.get_or_create(
            key=f"{task.pk.hex}-seal", task=task, kind=Operation.Kind.SEAL
        )
        lifecycle.set_status(mission, Status.VERIFYING)

    # After faults of ours the stored evidence may be what is broken, so none of it is needed.
    given_up = halt is not None and halt.code == "FORGE_FAULT"
    contents = _judge(mission, [] if given_up else recorded_runs(task), halt, seal.created_at)
    bundle = _seal(mission, contents, with_source=not given_up)

    result = contents.result
    verified = result.failure_code is None
    with transaction.atomic():
        lifecycle.hold(attempt, lease)
        Operation.objects.filter(pk=seal.pk).update(
            state=Operation.State.DONE, blobs=[bundle.sha256]
        )
        outcome = WorkStatus.SUCCEEDED if verified else WorkStatus.FAILED
        lifecycle.finish(attempt, lease, outcome, result.failure_code or "")
        lifecycle.set_status(
            mission,
            Status.COMPLETED if verified else Status.FAILED,
            verdict=result.verdict,
            failure_code=result.failure_code or "",
            fault=result.fault or "",
            message=contents.message,
            claims=[claim.model_dump(mode="json") for claim in result.claims],
            checks=[check.model_dump() for check in result.checks],
            cautions=[caution.model_dump() for caution in contents.record.cautions],
            bundle_sha256=bundle.sha256,
        )


def recorded_runs(task: Task) -> list[Run]:
    """In the order of the repeats, up to the first that has no result."""
    operations = ledger.sandbox_runs(task).exclude(state=Operation.State.LOST)
    done = takewhile(lambda operation: operation.state == Operation.State.DONE, operations)
    return [Run.model_validate(operation.result) for operation in done]


def _judge(mission: Mission, runs: list[Run], halt: Halt | None, sealed_at: datetime) -> Contents:
    spec, source, image = mission.spec, mission.source, mission.image
    seen = Record(
        mission_id=str(mission.pk),
        title=mission.title,
        forge_version=FORGE_VERSION,
        spec_sha256=mission.spec_sha256,
        created_at=mission.created_at.isoformat(timespec="seconds"),
        finished_at=sealed_at.isoformat(timespec="seconds"),
        source=record.Source.model_validate(source, from_attributes=True),
        image=record.Image.model_validate(image, from_attributes=True),
        runs=runs,
        halt=halt,
        quotes=mission.quotes,
        replay_of=mission.replay_of,
    )
    result = gate.judge(spec, seen, store.open_blob)
    remarks = {
        "advice": diagnosis.advise(runs) if result.verdict == "INCONCLUSIVE" else "",
        "cautions": [
            *cautions.of_spec(spec, seen.quotes),
            *cautions.of_literals(spec, source, result.claims),
        ],
    }
    return Contents(
        mission.frozen_spec, spec, seen.model_copy(update=remarks), result, image.packages
    )


def _seal(mission: Mission, contents: Contents, *, with_source: bool) -> store.Blob:
    members = bundles.documents(mission, contents) + bundles.evidence(contents)
    if with_source:
        members += bundles.small_source_and_inputs(contents)
    with tempfile.TemporaryFile(dir=settings.FORGE_SCRATCH) as scratch:
        bundles.write(scratch, contents, members)
        scratch.seek(0)
        bundle = store.put_stream(scratch)
    with store.open_seekable(bundle.sha256) as stored:
        container.Container(stored).check_members()
    return bundle

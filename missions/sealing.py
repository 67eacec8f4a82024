"""Seals a mission's bundle, stores it, checks it, and only then publishes the verdict."""

import tempfile
from dataclasses import replace
from datetime import datetime
from typing import IO

from django.conf import settings
from django.db import transaction

from evidence import store
from evidence.bundle import container
from evidence.bundle.contents import Contents
from evidence.leases import Lease
from evidence.models import DeadLetter
from missions import bundles, lifecycle
from missions.models import Attempt, Mission, Operation, Status, WorkStatus


def conclude(attempt: Attempt, lease: Lease, contents: Contents) -> None:
    task, mission = attempt.task, attempt.task.mission
    with transaction.atomic():
        lifecycle.hold(attempt, lease)
        # Its time is the bundle's, so sealing again after a crash gives the same bytes.
        seal, _ = Operation.objects.get_or_create(
            key=f"{mission.pk.hex}-seal", task=task, kind=Operation.Kind.SEAL
        )
        if mission.status != Status.VERIFYING:
            lifecycle.set_status(mission, Status.VERIFYING)
    bundle = _seal(mission, contents, seal.created_at)

    result = contents.result
    verified = result.failure_code is None
    with transaction.atomic():
        lifecycle.hold(attempt, lease)
        Operation.objects.filter(pk=seal.pk).update(
            state=Operation.State.DONE,
            blobs=[bundle.sha256, contents.record.source.pack_sha256],
            # All else that a lost bundle takes to be sealed again is in other rows.
            result=contents.record.model_dump(mode="json", include={"halt", "forge_version"}),
        )
        outcome = WorkStatus.SUCCEEDED if verified else WorkStatus.FAILED
        lifecycle.finish(attempt, lease, outcome, result.failure_code or "")
        if result.failure_code == "FORGE_FAULT":
            last = task.attempts.exclude(detail="").last()
            reason = last.detail if last else "Its workers died again and again."
            DeadLetter.post(DeadLetter.Kind.MISSION, mission.pk, mission.title, reason)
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


def write(mission: Mission, contents: Contents, at: datetime, file: IO[bytes]) -> None:
    dated = contents.record.model_copy(update={"finished_at": at.isoformat(timespec="seconds")})
    contents = replace(contents, record=dated)
    members = bundles.documents(mission, contents) + bundles.evidence(contents)
    # With no run there is nothing to recheck, and the source may be what was damaged.
    if dated.runs:
        members += bundles.small_source_and_inputs(contents)
    bundles.write(file, contents, members)


def _seal(mission: Mission, contents: Contents, at: datetime) -> store.Blob:
    with tempfile.TemporaryFile(dir=settings.FORGE_SCRATCH) as scratch:
        write(mission, contents, at, scratch)
        scratch.seek(0)
        bundle = store.put_stream(scratch)
    with store.open_seekable(bundle.sha256) as stored:
        container.Container(stored).check_members()
    return bundle

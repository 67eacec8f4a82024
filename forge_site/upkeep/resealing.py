"""Seals a lost bundle again from the recorded evidence. Only the very same bytes are stored."""

import hashlib
import tempfile
from dataclasses import replace

from django.conf import settings

from evidence import store
from evidence.errors import Outage, Refusal
from evidence.record import Halt
from missions import judging, sealing
from missions.models import Mission, Operation


def reseal(mission: Mission, *, dry_run: bool = False) -> str | None:
    """Why it could not be done, if it could not."""
    seal = Operation.objects.filter(task__mission=mission, kind=Operation.Kind.SEAL).first()
    if not (seal and seal.result):
        return "Its seal is not recorded."
    halt, version = seal.result["halt"], seal.result["forge_version"]
    with tempfile.TemporaryFile(dir=settings.FORGE_SCRATCH) as scratch:
        try:
            contents = judging.judge(mission, halt and Halt.model_validate(halt))
            record = contents.record.model_copy(update={"forge_version": version})
            sealing.write(mission, replace(contents, record=record), seal.created_at, scratch)
        except Outage:
            raise
        except Refusal as refusal:
            return str(refusal)
        scratch.seek(0)
        if hashlib.file_digest(scratch, "sha256").hexdigest() != mission.bundle_sha256:
            return f"Sealing again gives other bytes. Forge {version} sealed it."
        if not dry_run:
            scratch.seek(0)
            store.put_stream(scratch)
    return None

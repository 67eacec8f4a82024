"""Makes a mission from a pinned spec."""

from typing import Any

from django.db import transaction

from evidence import events
from evidence.errors import BadInput
from evidence.frozen import spec_sha256
from evidence.gate import ClaimResult
from evidence.spec import Spec
from missions import cautions, lifecycle, sandbox
from missions.events import StatusChanged
from missions.models import Attempt, Mission, Task
from missions.pinning import Pinned


def check_sandbox(spec: Spec | None = None) -> None:
    with sandbox.reporting_faults() as broker:
        status = broker.status()
    if spec and spec.execution.resources.gpus and not status["gpus"]:
        raise BadInput(
            f"execution.resources.gpus: the {status['backend']} sandbox here has no GPU. That "
            "takes Docker with the NVIDIA Container Toolkit; or remove the field to use the CPU."
        )


def submit(pinned: Pinned, submitted_spec: str, *, ring: bool, **fields: Any) -> Attempt:
    check_sandbox(pinned.spec)
    mission = Mission(
        title=pinned.title,
        submitted_spec=submitted_spec,
        frozen_spec=pinned.frozen_spec,
        spec_sha256=spec_sha256(pinned.frozen_spec),
        source=pinned.source,
        image=pinned.image,
        quotes={name: quote and quote.model_dump() for name, quote in pinned.quotes.items()},
        claims=[ClaimResult.unread(claim).model_dump() for claim in pinned.spec.claims],
        cautions=[caution.model_dump() for caution in cautions.of_spec(pinned.spec, pinned.quotes)],
        **fields,
    )
    with transaction.atomic():
        mission.save(force_insert=True)
        events.append(mission.pk, StatusChanged(status=mission.status))
        task = Task.objects.create(mission=mission, task_type=Task.Type.BASELINE_REPRODUCTION)
        return lifecycle.add_attempt(task, Attempt.Purpose.RUN, ring=ring)

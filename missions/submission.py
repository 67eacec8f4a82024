"""Makes a mission from a pinned spec."""

from typing import Any

from django.conf import settings
from django.db import transaction

from evidence import events
from evidence.errors import BadInput
from evidence.frozen import spec_sha256
from evidence.gate import ClaimResult
from evidence.spec import Spec
from missions import cautions, lifecycle, sandbox
from missions.events import StatusChanged
from missions.models import Attempt, Host, Mission, Task
from missions.pinning import Pinned


def check_sandbox(spec: Spec | None = None, *, here: bool = True) -> None:
    """A team's queued work may run on any host, even one that is down for now."""
    if here or not settings.FORGE_TEAM:
        with sandbox.reporting_faults() as broker:
            gpus = [broker.status()["gpus"]]
    else:
        gpus = [
            status["gpus"] for status in Host.objects.values_list("broker", flat=True) if status
        ]
    if spec and spec.execution.resources.gpus and not any(gpus):
        raise BadInput(
            "execution.resources.gpus: the sandbox here has no GPU. That takes Docker with the "
            "NVIDIA Container Toolkit; or remove the field to use the CPU."
        )


def submit(pinned: Pinned, submitted_spec: str, *, ring: bool, **fields: Any) -> Attempt:
    check_sandbox(pinned.spec, here=not ring)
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
